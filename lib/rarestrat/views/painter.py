"""A grid whose cells are painted with the pointer."""

import anywidget
import ipywidgets
import traitlets

_SCRIPT = """
export default { render({ model, el }) {
  const size = model.get("size"), cell = Math.max(Math.floor(220 / size), 1);
  const canvas = Object.assign(document.createElement("canvas"), { className: "painter" });
  canvas.width = canvas.height = size * cell;
  canvas.title = "Drag to paint. Start on a painted cell to erase.";
  canvas.style.cssText = "border: 1px solid #777; margin: 4px 8px; touch-action: none";
  const pen = canvas.getContext("2d");
  let cells, adding;
  const draw = () => {
    for (let k = 0; k < size * size; k++) {
      pen.fillStyle = cells.has(k) ? "#222" : "#eee";
      pen.fillRect(Math.floor(k / size) * cell, (size - 1 - k % size) * cell, cell - 1, cell - 1);
    }
  };
  const within = pixels => Math.min(Math.max(Math.floor(pixels / cell), 0), size - 1);
  const under = event => within(event.offsetX) * size + size - 1 - within(event.offsetY);
  const paint = event => { cells[adding ? "add" : "delete"](under(event)); draw(); };
  const read = () => { cells = new Set(model.get("value")); draw(); };
  canvas.onpointerdown = event => {
    canvas.setPointerCapture(event.pointerId);
    adding = !cells.has(under(event));
    paint(event);
  };
  canvas.onpointermove = event => canvas.hasPointerCapture(event.pointerId) && paint(event);
  canvas.onpointerup = () => {
    model.set("value", [...cells].sort((a, b) => a - b));
    model.save_changes();
  };
  model.on("change:value", read);
  read();
  el.append(canvas);
} };
"""


class Painter(anywidget.AnyWidget, ipywidgets.ValueWidget):
    _esm = _SCRIPT
    size = traitlets.Int().tag(sync=True)
    value = traitlets.Tuple().tag(sync=True)
