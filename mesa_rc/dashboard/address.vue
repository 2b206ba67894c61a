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
    // If the server has forgotten this page, load it again from its address.
    solara.forceRefresh = true;
    this.bePatient(solara.debug.kernel());
    this.timer = setInterval(this.reconnect, 1000);
  },
  beforeDestroy() {
    clearInterval(this.timer);
  },
  methods: {
    // On connecting again, Solara asks whether the server still knows this page. With no answer in
    // half a second, it shuts the page's work down. So say yes at once, and wait for the true answer.
    bePatient(kernel) {
      const createComm = kernel.createComm.bind(kernel);
      kernel.createComm = (target, ...rest) => {
        const comm = createComm(target, ...rest);
        if (target !== "solara.control") return comm;
        const send = comm.send.bind(comm);
        comm.send = (data, ...more) => {
          if (data.method === "app-status") {
            comm.onMsg({ content: { data: { method: "app-status", started: true } } });
            comm.onMsg = (answer) => answer.content.data.started || location.reload();
          }
          return send(data, ...more);
        };
        return comm;
      };
    },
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
