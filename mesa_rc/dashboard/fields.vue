<template>
  <div class="rc-fields" :data-edits="edits">
    <div v-for="f in fields" :key="f.name" :title="f.help" :data-field="f.name"
         :class="['rc-field', { 'rc-changed': f.changed }]">
      <span>{{ f.label }}</span>
      <select v-if="f.choices.length" :aria-label="f.label" :value="f.value" @change="send(f, $event)">
        <option v-for="c in f.choices" :key="c.value" :value="c.value">{{ c.text }}</option>
      </select>
      <input v-else type="text" :aria-label="f.label" :value="f.value" :placeholder="f.placeholder"
             spellcheck="false" @change="send(f, $event)">
      <input v-if="f.slider" type="range" v-bind="f.slider" :aria-label="f.label + ' slider'"
             :value="f.value === '' ? f.slider.min : f.value"
             @input="preview" @change="send(f, $event)">
    </div>
  </div>
</template>

<script>
module.exports = {
  methods: {
    preview(event) {
      event.target.previousElementSibling.value = event.target.value;
    },
    send(field, event) {
      this.edit({ name: field.name, text: event.target.value });
    },
  },
};
</script>
