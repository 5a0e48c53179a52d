// The line from left to right. Dragging calls onZoom([from, to]). Returns draw(ticks, range).
function stripMap(canvas, seen, unseen, unit, onZoom) {
  const MARGIN = 12, colour = (name) => getComputedStyle(canvas).getPropertyValue(`--${name}`);
  const whole = [...seen, ...unseen].flat().reduce(
    ([low, high], place) => [Math.min(low, place), Math.max(high, place)], [Infinity, -Infinity]);
  let view = whole, ticks = [], pressed = null;
  const scale = () => (canvas.clientWidth - 2 * MARGIN) / (view[1] - view[0] || 1);
  const toX = (place) => MARGIN + (place - view[0]) * scale();
  const toPlace = (x) => view[0] + (x - MARGIN) / scale();

  function paint(dragged) {
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    // At least two pixels wide, so that one lost frame in a long survey still shows.
    const bars = (spans, name, top, height) => {
      pen.fillStyle = colour(name);
      for (const [a, b] of spans) pen.fillRect(toX(Math.min(a, b)), top, Math.max(2, Math.abs(b - a) * scale()), height);
    };
    if (dragged) bars([dragged], "line", 0, 60);
    bars(seen, "seen", 38, 18);
    bars(unseen, "unseen", 38, 18);
    bars(ticks.filter((tick) => !tick.defect).map((tick) => [tick.place, tick.place]), "other", 22, 14);
    bars(ticks.filter((tick) => tick.defect).map((tick) => [tick.place, tick.place]), "defect", 6, 30);
    const least = 110 / scale(), power = 10 ** Math.floor(Math.log10(least));
    const step = [1, 2, 5, 10].map((n) => n * power).find((size) => size >= least);
    pen.fillStyle = colour("ink");
    pen.font = "12px system-ui, sans-serif";
    for (let n = Math.ceil(view[0] / step); n * step <= view[1]; n++) {
      pen.fillRect(toX(n * step), 56, 1, 18);
      pen.fillText(`${+(n * step).toFixed(3)} ${unit}`, toX(n * step) + 4, 73);
    }
  }

  canvas.onpointerdown = (event) => { pressed = event.offsetX; canvas.setPointerCapture(event.pointerId); };
  canvas.onpointermove = (event) => pressed === null || paint([toPlace(pressed), toPlace(event.offsetX)]);
  canvas.onpointerup = (event) => {
    if (pressed === null) return;
    const range = [Math.min(pressed, event.offsetX) - 4, Math.max(pressed, event.offsetX) + 4].map(toPlace);
    pressed = null;
    if (range[1] - range[0] > 0.01) onZoom(range);
  };
  addEventListener("resize", () => paint());
  return (given, range) => { ticks = given; view = range ?? whole; paint(); };
}
