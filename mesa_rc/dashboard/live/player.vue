<template>
  <div class="rc-live">
    <div class="rc-toolbar" data-lm-suppress-shortcuts>
      <button :class="['rc-button', { 'rc-primary': playing }]" @click="playing = true">Play</button>
      <button :class="['rc-button', { 'rc-primary': !playing }]" @click="playing = false">Pause</button>
      <button class="rc-button" title="Take one input" @click="step">Step</button>
      <button class="rc-button" title="Go back to the end of training" @click="reset">Reset</button>
      <label>Speed <input type="range" min="-3" max="6" step="0.5" v-model.number="speed" aria-label="Speed"></label>
      <span class="rc-key" style="width: 76px">{{ Number(rate.toPrecision(2)) }} inputs/s</span>
      <label><input type="checkbox" v-model="steering"> Steer by hand</label>
      <input v-for="(range, i) in about ? about.hands : []" class="rc-hand" type="range" step="0.01"
             :min="range[0]" :max="range[1]" :value="hand[i]" :aria-label="'Input by hand ' + (i + 1)"
             @input="steer(i, $event)">
    </div>
    <div v-if="error" class="rc-message" role="alert">The run stopped, and was reset: {{ error }}</div>
    <div class="rc-panels">
      <div v-for="(title, name) in panels" :key="name" class="rc-card rc-panel" :style="{ gridArea: name }">
        <div class="rc-caption">
          <b>{{ title }}</b>
          <span v-for="key in keys[name]" class="rc-key"><i :class="key.kind" :style="{ background: key.paint }"></i>{{ key.label }}</span>
        </div>
        <div v-if="name === 'readout'" class="rc-score" title="1 is perfect. The readout was not trained on these rows.">
          <template v-if="steered">Steered by hand, so not scored.
            <template v-if="whyNoTarget">No target: {{ whyNoTarget }}.</template>
          </template>
          <template v-else-if="about">
            Score <b data-is="score">{{ about.score.toFixed(3) }}</b> of 1 on {{ about.testRows }} unseen rows;
            <span data-is="running">{{ runningScore === null ? "–" : runningScore.toFixed(3) }}</span>
            after <span data-is="rows">{{ rows }}</span>
          </template>
        </div>
        <div class="rc-plot">
          <canvas :ref="name" role="img" :aria-label="title"></canvas>
          <div v-if="name === 'swarm' && turnable" class="rc-turn rc-key" tabindex="0" data-lm-suppress-shortcuts
               @pointerdown="$event.target.setPointerCapture($event.pointerId)" @pointermove="drag" @keydown="nudge">
            Drag to turn
          </div>
        </div>
      </div>
    </div>
  </div>
</template>
