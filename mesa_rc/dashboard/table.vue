<template>
  <div class="rc-card rc-table">
    <table>
      <thead>
        <tr><th v-for="cell in rows[0]">{{ cell }}</th></tr>
      </thead>
      <tbody>
        <tr v-for="row in rows.slice(1)"><td v-for="cell in row">{{ cell }}</td></tr>
      </tbody>
    </table>
  </div>
</template>
