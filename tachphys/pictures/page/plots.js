// The numbers on the report's plots: at the cursor, and under the pointer. They come from pictures/charts_html.py.
"use strict";

function unpack(text, Type) {
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = letters.charCodeAt(i);
  return new Type(bytes.buffer);
}

// The index of the value nearest to `time`, in ascending `times`.
function nearest(times, time) {
  let [low, high] = [0, times.length - 1];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (times[middle] <= time) low = middle;
    else high = middle;
  }
  return time - times[low] <= times[high] - time ? low : high;
}

function numberText(value) {
  const short = Number(value.toPrecision(4));
  return short && (Math.abs(short) < 1e-3 || Math.abs(short) >= 1e7) ? value.toExponential(2) : String(short);
}

class Plots {
  // `onPick(time)` is called when a plot is clicked, or dragged along.
  constructor(onPick) {
    const samples = JSON.parse(document.getElementById("plot-data").textContent).values();
    this.element = document.getElementById("charts");
    this.duration = Number(this.element.dataset.duration) || 1;
    this.charts = [...this.element.querySelectorAll("[data-unit]")].map((figure) => ({
      figure,
      curves: [...figure.querySelectorAll(".key li")].map((key) => {
        const [times, values] = samples.next().value.map((text) => unpack(text, Float32Array));
        return { key, times, values, unit: figure.dataset.unit };
      }),
    }));
    this.times = this.timesOf(this.charts[0]);
    const interval = this.duration / Math.max(this.times.length - 1, 1);
    this.decimals = Math.min(Math.max(Math.ceil(-Math.log10(interval) - 1e-6) + 1, 2), 12);
    this.charts.forEach((chart) => this.listen(chart, onPick));
  }

  timesOf({ curves }) {
    return Float32Array.from(new Set(curves.flatMap((curve) => [...curve.times]))).sort();
  }

  timeText(time) {
    return `${time.toFixed(this.decimals)} s`;
  }

  // A curve may have no frame at `time`, as it ended sooner or was thinned out. Then the time of its value is given.
  reading({ times, values, unit }, time) {
    const index = nearest(times, time);
    if (!Number.isFinite(values[index])) return "not recorded";
    const elsewhere = Math.abs(times[index] - time) > 2e-7 * time;
    return `${numberText(values[index])} ${unit}${elsewhere ? ` at ${this.timeText(times[index])}` : ""}`;
  }

  show(time) {
    this.element.style.setProperty("--elapsed", time / this.duration);
    for (const curve of this.charts.flatMap((chart) => chart.curves)) {
      curve.key.querySelector("output").textContent = this.reading(curve, time);
    }
  }

  listen(chart, onPick) {
    const [axes, line, tip] = [".axes", ".pointer", ".tip"].map((name) => chart.figure.querySelector(name));
    let times;
    const point = (event) => {
      times ??= this.timesOf(chart);
      const box = axes.getBoundingClientRect();
      const time = times[nearest(times, ((event.clientX - box.left) / box.width) * this.duration)];
      const rows = chart.curves.map((curve) => {
        const row = document.createElement("div");
        row.append(...curve.key.cloneNode(true).childNodes);
        row.querySelector("output").textContent = this.reading(curve, time);
        return row;
      });
      tip.replaceChildren(this.timeText(time), ...rows);
      tip.classList.toggle("left", time > this.duration / 2);
      line.style.left = `${(100 * time) / this.duration}%`;
      line.hidden = tip.hidden = false;
      return time;
    };
    const plot = axes.parentElement;
    plot.addEventListener("pointermove", (event) => {
      const time = point(event);
      if (event.buttons === 1 && event.pointerType === "mouse") onPick(time);
    });
    plot.addEventListener("click", (event) => onPick(point(event)));
    for (const type of ["pointerleave", "mouseleave"]) plot.addEventListener(type, () => (line.hidden = tip.hidden = true));
  }
}
