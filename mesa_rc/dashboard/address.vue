<template><span></span></template>

<script>
// Keeps the setting in the address, and the page connected.
module.exports = {
  watch: {
    query: {
      immediate: true,
      handler(query) {
        history.replaceState(history.state, "", `?${query}`);
      },
    },
  },
  mounted() {
    // If the server has forgotten this page, or is slow to answer, load it again from its address.
    solara.forceRefresh = true;
    this.timer = setInterval(this.reconnect, 1000);
  },
  beforeDestroy() {
    clearInterval(this.timer);
  },
  methods: {
    // Left alone, the kernel waits twice as long after each attempt, and gives up after seven.
    async reconnect() {
      const kernel = solara.debug.kernel();
      const lost = () => !kernel.isDisposed && kernel.connectionStatus !== "connected" && !kernel._ws;
      if (!lost()) return;
      const answer = await fetch(`${solara.rootPath}/readyz`).catch(() => null);
      if (answer?.ok && lost()) kernel.reconnect().catch(() => null);
    },
  },
};
</script>
