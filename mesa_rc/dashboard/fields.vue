<template>
  <!-- JupyterLab would take Enter and digits as its own shortcuts. -->
  <div class="rc-fields" data-lm-suppress-shortcuts @keydown.stop>
    <div v-for="f in fields" :key="f.name" :title="f.help" :class="['rc-field', { 'rc-changed': f.changed }]"
         @input="type(f, $event)" @change="send(f, $event)" @focusout="settle(null)">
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
// What the user has entered stands until the server has answered it, so that the answer to an
// earlier edit cannot overwrite it.
module.exports = {
  data: () => ({ drafts: {}, typing: null, unanswered: 0 }),
  watch: {
    edits(now, before) {
      this.unanswered = Math.max(this.unanswered - (now - before), 0);
      this.settle(this.typing);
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
      return this.drafts[field.name] ?? field.value;
    },
    type(field, event) {
      this.$set(this.drafts, field.name, event.target.value);
      this.typing = field.name;
    },
    send(field, event) {
      this.typing = null;
      this.unanswered += 1;
      this.edit({ name: field.name, text: event.target.value });
    },
    settle(typing) {
      this.typing = typing;
      if (!this.unanswered) this.drafts = typing ? { [typing]: this.drafts[typing] } : {};
    },
  },
};
</script>
