<template>
  <div class="rc-card rc-table">
    <table>
      <thead>
        <tr><th v-for="cell in header">{{ cell }}</th><th></th></tr>
      </thead>
      <tbody>
        <tr v-for="row in rows" :key="row.number" :class="{ 'rc-chosen': row.number === chosen }" @click="choose(row.number)">
          <td><button>{{ row.cells[0] }}</button></td>
          <td v-for="cell in row.cells.slice(1)">{{ cell }}</td>
          <td><button :aria-label="'Remove run ' + row.number" title="Remove" @click.stop="remove(row.number)">✕</button></td>
        </tr>
      </tbody>
      <tfoot>
        <tr v-if="beside.length && rows.length > 1"><th :colspan="header.length + 1">Beside run {{ chosen }}</th></tr>
        <tr v-for="cells in beside"><td v-for="cell in cells">{{ cell }}</td><td></td></tr>
      </tfoot>
    </table>
  </div>
</template>
