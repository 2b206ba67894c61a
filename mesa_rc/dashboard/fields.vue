<template>
  <!-- JupyterLab would take Enter and digits as its own shortcuts. -->
  <div class="rc-fields" data-lm-suppress-shortcuts @keydown.stop>
    <div v-for="f in fields" :key="f.name" :title="f.help" :class="['rc-field', { 'rc-changed': f.changed }]"
         @input="type(f, $event)" @change="send(f, $event)" @focusout="leave(f, $event)">
      <span>{{ f.label }}</span>
      <select v-if="f.choices.length" :aria-label="f.label" :data-value="text(f)">
        <option v-for="c in f.choices" :key="c.value" :value="c.value">{{ c.text }}</option>
      </select>
      <input v-else type="text" :aria-label="f.label" :value="text(f)" :placeholder="f.placeholder" spellcheck="false">
      <input v-if="f.slider" type="range" v-bind="f.slider" :aria-label="f.label + ' slider'"
             :value="text(f) === '' ? f.slider.min : text(f)">
      <small>{{ f.help }}</small>
    </div>
  </div>
</template>

<script>
// What the user has entered is a draft, which stands until the server has answered that very edit.
// Edits are numbered, so neither an earlier answer nor another control can take a draft away.
module.exports = {
  data: () => ({ drafts: {}, sent: 0 }),
  watch: {
    answered(latest) {
      for (const [name, { number }] of Object.entries(this.drafts)) {
        if (number && number <= latest) this.$delete(this.drafts, name);
      }
    },
  },
  mounted() {
    this.select();
  },
  updated() {
    this.select();
  },
  methods: {
    // Vue would set a list's value before its new options exist, and so show another one.
    select() {
      for (const list of this.$el.querySelectorAll("select")) list.value = list.dataset.value;
    },
    text(field) {
      return this.drafts[field.name]?.text ?? field.value;
    },
    type(field, { target }) {
      this.$set(this.drafts, field.name, { text: target.value, control: target.type });
    },
    send(field, { target }) {
      this.sent = Math.max(this.sent, this.answered) + 1;
      const draft = { text: target.value, number: this.sent };
      this.$set(this.drafts, field.name, draft);
      this.edit({ name: field.name, ...draft });
    },
    // A control that was put back as it was sends nothing, and its draft would stay for ever.
    leave(field, { target }) {
      if (this.drafts[field.name]?.control === target.type) this.$delete(this.drafts, field.name);
    },
  },
};
</script>
