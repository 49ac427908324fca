// The report's one clock, which drives every replay and the cursors on the plots.
"use strict";

(() => {
  const [play, slider, clock, rate, home, views, packed] =
    ["play", "time", "clock", "rate", "home", "views", "replay-data"].map((id) => document.getElementById(id));
  const data = packed && JSON.parse(packed.textContent);
  const plots = new Plots((time) => seek(nearest(stops, time)));
  const stops = data ? [...new Set(data.variants.flatMap((variant) => variant.times))].sort((a, b) => a - b) : plots.times;
  const duration = stops.at(-1);
  const state = { time: 0, playing: false, drawn: null, waiting: false, lastTick: 0 };

  let replay;
  try {
    replay = data && new Replay(data, [...document.querySelectorAll("canvas")], redraw);
  } catch {
    document.getElementById("no-webgl").hidden = false;
    views.hidden = true;
  }
  if (!replay) for (const control of document.querySelectorAll("#home, .gestures")) control.hidden = true;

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
    clock.textContent = plots.timeText(stops[stop]);
    plots.show(stops[stop]);
    replay?.draw(stops[stop]);
  }

  function setPlaying(playing) {
    if (playing && state.time >= duration) state.time = 0;
    Object.assign(state, { playing, lastTick: performance.now() });
    play.textContent = playing ? "Pause" : "Play";
    request();
  }

  function seek(stop) {
    state.time = stops[stop];
    setPlaying(false);
  }

  slider.max = stops.length - 1;
  slider.addEventListener("input", () => seek(slider.value));
  play.addEventListener("click", () => setPlaying(!state.playing));
  home.addEventListener("click", () => {
    replay.resetView();
    redraw();
  });
  // After Back, a browser may have put the slider where it once was, or dropped what the canvases showed.
  addEventListener("pageshow", redraw);
  addEventListener("pagehide", () => setPlaying(false));
  if (views) new ResizeObserver(redraw).observe(views);
  redraw();
})();
