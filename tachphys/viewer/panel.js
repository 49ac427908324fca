// Mends three habits of viser's page. It runs at each connection, so again after a reconnection.
"use strict";

if (!window.tachphysPanel) {
  window.tachphysPanel = true;
  const before = (type, listener) => window.addEventListener(type, listener, true);

  // viser sends a number at every key, so 0.9 would be 0 first. It now hears of one only when that is complete.
  const typedIn = new WeakSet();
  const complete = ({ target }) => {
    if (!typedIn.delete(target)) return;
    const comma = target.value.indexOf(",");
    if (comma >= 0) target.setRangeText(".", comma, comma + 1);
    target.dispatchEvent(new Event("input", { bubbles: true }));
  };
  before("input", (event) => {
    if (!event.isTrusted || !event.target.matches(".mantine-NumberInput-input")) return;
    typedIn.add(event.target);
    event.stopPropagation();
  });
  before("keydown", (event) => event.key === "Enter" && complete(event));
  before("change", complete);
  before("focusout", complete);

  // Of the clicks within 50 ms, viser sends only the last. They now wait their turn.
  const waiting = [];
  let passing = false;
  const clickNext = () => {
    passing = true;
    waiting[0].click();
    passing = false;
    setTimeout(() => {
      waiting.shift();
      if (waiting.length) clickNext();
    }, 60);
  };
  before("click", (event) => {
    const button = event.target.closest?.(".mantine-Button-root");
    if (!button || passing) return;
    event.stopPropagation();
    if (waiting.push(button) === 1) setTimeout(clickNext);
  });

  // Orbiting stops at the horizon. The server lifts a camera that gets under a floor in any other way.
  before("pointerdown", () => {
    const orbit = window.__viserMutable?.cameraControl;
    if (orbit) orbit.maxPolarAngle = Math.PI / 2;
  });
}
