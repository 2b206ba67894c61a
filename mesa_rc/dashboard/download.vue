<template>
  <button class="rc-button" @click="make()">{{ label }}</button>
</template>

<script>
module.exports = {
  methods: {
    jupyter_save(filename, text) {
      const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
      Object.assign(document.createElement("a"), { href, download: filename }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    },
  },
};
</script>
