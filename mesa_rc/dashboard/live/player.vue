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
      <input v-for="(range, i) in about ? about.hands : []" type="range" step="0.01"
             :min="range[0]" :max="range[1]" :value="hand[i]" :aria-label="'Input by hand ' + (i + 1)"
             @input="steer(i, $event)">
    </div>
    <div class="rc-panels">
      <div class="rc-card rc-panel" style="grid-area: swarm">
        <div class="rc-caption">
          <b>Swarm</b>
          <span v-for="key in keys.swarm" class="rc-key"><i :class="key.kind" :style="{ background: key.paint }"></i>{{ key.label }}</span>
        </div>
        <div class="rc-plot"><canvas ref="swarm" role="img" aria-label="The swarm"></canvas></div>
      </div>
      <div class="rc-card rc-panel" style="grid-area: input">
        <div class="rc-caption">
          <b>Input</b>
          <span v-for="key in keys.input" class="rc-key"><i :style="{ background: key.paint }"></i>{{ key.label }}</span>
        </div>
        <div class="rc-plot"><canvas ref="input" role="img" aria-label="The input over time"></canvas></div>
      </div>
      <div class="rc-card rc-panel" style="grid-area: headings">
        <div class="rc-caption">
          <b>Headings now, and their KDE</b>
          <span v-for="key in keys.headings" class="rc-key"><i :style="{ background: key.paint }"></i>{{ key.label }}</span>
        </div>
        <div class="rc-plot"><canvas ref="headings" role="img" aria-label="The headings and their density"></canvas></div>
      </div>
      <div class="rc-card rc-panel" style="grid-area: channels">
        <div class="rc-caption">
          <b>Channels: what the readout sees</b>
          <span class="rc-key" title="Each channel is scaled to its own range">low<i class="rc-scale" :style="{ background: scale }"></i>high</span>
        </div>
        <div class="rc-plot"><canvas ref="channels" role="img" aria-label="The channels over time"></canvas></div>
      </div>
      <div class="rc-card rc-panel" style="grid-area: readout">
        <div class="rc-caption">
          <b>Readout</b>
          <span v-for="key in keys.readout" class="rc-key"><i :style="{ background: key.paint }"></i>{{ key.label }}</span>
        </div>
        <div class="rc-score" title="The squared correlation of prediction and target: 1 is perfect">
          <template v-if="steered">Steered by hand, so not scored</template>
          <template v-else-if="about">
            Score <b data-is="running score">{{ runningScore === null ? "–" : runningScore.toFixed(3) }}</b>
            after <span data-is="rows">{{ rows }}</span> held-out {{ rows === 1 ? "row" : "rows" }};
            <span data-is="score">{{ about.score.toFixed(3) }}</span> on all {{ about.testRows }}
          </template>
        </div>
        <div class="rc-plot"><canvas ref="readout" role="img" aria-label="The prediction and its target"></canvas></div>
      </div>
    </div>
  </div>
</template>
