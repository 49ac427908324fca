// The report's one clock, which drives every replay and the cursors on the plots.
"use strict";

(() => {
  const data = JSON.parse(document.getElementById("replay-data").textContent);
  const [play, slider, clock, rate, home] = ["play", "time", "clock", "rate", "home"].map((id) => document.getElementById(id));
  const stops = [...new Set(data.variants.flatMap((variant) => variant.times))].sort((a, b) => a - b);
  const duration = stops.at(-1);
  const plotted = Number(document.getElementById("charts").dataset.duration) || 1;
  const decimals = Math.min(Math.max(Math.ceil(-Math.log10(stops[1] ?? 1)) + 1, 2), 12);
  const state = { time: 0, playing: false, drawn: null, waiting: false, lastTick: 0 };

  let replay;
  try {
    replay = new Replay(data, [...document.querySelectorAll("canvas")], redraw);
  } catch {
    document.getElementById("no-webgl").hidden = false;
    document.getElementById("views").hidden = true;
  }

  function redraw() {
    state.drawn = null;
    request();
  }

  function request() {
    if (!state.waiting) requestAnimationFrame(tick);
    state.waiting = true;
  }

  function tick(now) {
    state.waiting = false;
    if (state.playing) {
      state.time += (Math.max(now - state.lastTick, 0) / 1000) * Number(rate.value);
      state.lastTick = now;
      if (state.time >= duration) setPlaying(false);
      request();
    }
    const stop = stops.findLastIndex((at) => at <= state.time + 1e-9);
    if (stop === state.drawn) return;
    state.drawn = slider.value = stop;
    clock.textContent = `${stops[stop].toFixed(decimals)} s`;
    document.getElementById("charts").style.setProperty("--elapsed", stops[stop] / plotted);
    replay?.draw(stops[stop]);
  }

  function setPlaying(playing) {
    if (playing && state.time >= duration) state.time = 0;
    Object.assign(state, { playing, lastTick: performance.now() });
    play.textContent = playing ? "Pause" : "Play";
    request();
  }

  slider.max = stops.length - 1;
  slider.addEventListener("input", () => {
    state.time = stops[slider.value];
    setPlaying(false);
  });
  play.addEventListener("click", () => setPlaying(!state.playing));
  home.addEventListener("click", () => {
    replay?.resetView();
    redraw();
  });
  new ResizeObserver(redraw).observe(document.getElementById("views"));
  redraw();
})();
