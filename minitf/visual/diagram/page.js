// The stepper. Users' text only ever reaches the page as text nodes.

const SMALLEST_SCALE = 0.8; // a graph that is still too wide at this scale scrolls

function element(className, ...contents) {
  const made = document.createElement("div");
  made.className = className;
  made.append(...contents); // strings become text, never markup
  return made;
}

// Turns the numbers in the data into references, and finds each thing's elements.
function readGraph(data, svg) {
  const bend = () => ({ size: [0, 0, 0], rows: [], isBend: true });
  const boxes = [...data.boxes, ...Array.from({ length: data.bends }, bend)];
  for (const box of boxes) {
    Object.assign(box, { above: [], below: [], outlets: 0 });
    box.rows = box.rows.map((row) => row.map((i) => Object.assign(boxes[i], { parent: box })));
  }
  const links = data.links.map(([up, down, outlet, inlet]) => {
    const link = { upper: boxes[up], lower: boxes[down], outlet, inlet };
    link.upper.below.push(link);
    link.upper.outlets = Math.max(link.upper.outlets, outlet + 1);
    link.lower.above[inlet] = link;
    return link;
  });
  const drawn = data.boxes.slice(1), groups = drawn.filter((box) => box.rows.length);
  svg.querySelectorAll(".mt-box").forEach((card, i) => (drawn[i].card = card));
  svg.querySelectorAll(".mt-frame").forEach((frame, i) => (groups[i].frame = frame));
  const paths = svg.querySelectorAll(".mt-wires path");
  const wires = data.wires.map(([from, to, route], i) => (
    { from, to, links: route.map((j) => links[j]), line: paths[i] }
  ));
  for (const node of data.nodes) node.box = boxes[node.box];
  const texts = [...svg.querySelectorAll("[data-node]")].map((text) => ({
    node: data.nodes[text.dataset.node],
    value: text.querySelector(".mt-value"),
    label: text.querySelector(".mt-grad-label"),
    gradient: text.querySelector(".mt-gradient"),
    total: text.querySelector(".mt-gradient").textContent,
  }));
  return { boxes, drawn, groups, wires, texts };
}

// The box itself, or the outermost folded box that holds it.
function standIn(box) {
  let shown = box;
  for (let each = box.parent; each.parent; each = each.parent) if (!each.isOpen) shown = each;
  return shown;
}

function redraw({ boxes, drawn, wires }, svg) {
  place(boxes);
  const put = (shape, box, shows) => {
    shape.setAttribute("display", shows ? "inline" : "none");
    if (shows) shape.setAttribute("transform", `translate(${box.x},${box.y})`);
  };
  const resize = (shape, box) => ["width", "height"].forEach((a) => shape.setAttribute(a, box[a]));
  for (const box of drawn) {
    put(box.card, box, box.shows && !box.isOpen);
    if (!box.frame) continue;
    put(box.frame, box, box.shows && box.isOpen);
    resize(box.frame.querySelector("rect"), box);
  }
  for (const wire of wires) wire.line.setAttribute("d", path(route(wire.links)));
  resize(svg, boxes[0]);
  svg.setAttribute("viewBox", `0 0 ${boxes[0].width} ${boxes[0].height}`);
}

function light({ drawn, wires, texts }, { slides, nodes }, at) {
  const { node: current, others = [], phase } = slides[at];
  const showing = (i) => nodes[i] && standIn(nodes[i].box);
  const involved = new Set(others.map(showing)), begun = new Set();
  for (const node of nodes) if (node.madeAt <= at && node.madeAt) begun.add(standIn(node.box));
  for (const node of nodes) if (!node.madeAt) begun.add(node.box);
  for (const box of drawn) {
    box.card.classList.toggle("mt-current", box === showing(current));
    box.card.classList.toggle("mt-involved", involved.has(box));
    box.card.classList.toggle("mt-waiting", !begun.has(box));
  }
  for (const { from, to, line } of wires) {
    const isCurrent = to === current && others.includes(from);
    line.classList.toggle("mt-current", isCurrent);
    if (isCurrent) line.parentNode.append(line); // over the wires that share its way
  }
  for (const { node, value, label, gradient, total } of texts) {
    const known = node.gradients.filter(([step]) => step <= at);
    const isPartial = known.length && known.length < node.gradients.length;
    value.classList.toggle("mt-unknown", node.madeAt > at);
    gradient.classList.toggle("mt-unknown", !known.length && phase !== "done");
    gradient.textContent = known.length && phase !== "done" ? known.at(-1)[1] : total;
    label.textContent = isPartial ? "so far" : "grad";
  }
}

function caption(slide, grids) {
  const cell = (text) => element(text === "…" || text === "⋮" ? "mt-more" : "mt-cell", text);
  const entry = (style) => ([label, number, role]) => {
    if (number === null) return element("mt-note", label);
    const { cells, note } = grids[number];
    const grid = element("mt-grid", ...cells.flat().map(cell));
    grid.dataset.role = role;
    grid.style.gridTemplateColumns = `repeat(${cells[0].length}, auto)`;
    return element(style, element("mt-formula", label), grid, element("mt-note", note));
  };
  const { phase, heading, sentence, place, source, given = [], made = [] } = slide;
  return [
    element("mt-heading", element("mt-phase", phase), heading),
    element("mt-sentence", sentence),
    place ? element("mt-source", element("mt-note", place), source) : "",
    element("mt-numbers", ...made.map(entry("mt-entry mt-made")), ...given.map(entry("mt-entry"))),
  ];
}

// Scrolls the graph alone. `scrollIntoView` would move the whole notebook too.
function reveal(shape, view) {
  const inner = shape.getBoundingClientRect(), outer = view.getBoundingClientRect();
  const shift = (start, length, from, room) => {
    const margin = Math.max(0, Math.min(110, (room - length) / 2));
    return Math.min(start - from - margin, Math.max(0, start + length + margin - from - room));
  };
  view.scrollLeft += shift(inner.left, inner.width, outer.left, view.clientWidth);
  view.scrollTop += shift(inner.top, inner.height, outer.top, view.clientHeight);
}

function start(page) {
  const part = (name) => page.querySelector(`.mt-${name}`);
  const data = JSON.parse(part("data").textContent), svg = part("picture"), slider = part("slider");
  const graph = readGraph(data, svg), last = data.slides.length - 1;
  const largestScale = page.matches(".mt-alone.mt-sideways") ? 1.4 : 1; // for a projector
  let at = 0;

  function show(step) {
    at = Math.max(0, Math.min(last, step));
    const slide = data.slides[at], width = svg.getAttribute("width");
    svg.style.width = `clamp(${width * SMALLEST_SCALE}px, 100%, ${width * largestScale}px)`;
    page.dataset.phase = slide.phase;
    slider.value = at;
    part("count").textContent = `${at} / ${last}`;
    // A button that was really disabled would drop the focus, and the arrow keys with it.
    for (const name of ["first", "back"]) part(name).setAttribute("aria-disabled", at === 0);
    for (const name of ["next", "last"]) part(name).setAttribute("aria-disabled", at === last);
    part("panel").replaceChildren(...caption(slide, data.grids));
    light(graph, data, at);
    const node = data.nodes[slide.node ?? (at === 0 ? 0 : -1)];
    if (node) reveal(standIn(node.box).card, part("view"));
  }

  function fold(groups, isOpen) {
    for (const group of groups) group.isOpen = isOpen;
    redraw(graph, svg);
    show(at);
  }

  for (const group of graph.groups) {
    const title = group.frame.querySelector(".mt-title");
    for (const [handle, other, opens] of [[group.card, title, true], [title, group.card, false]]) {
      const toggle = () => {
        fold([group], opens);
        other.focus({ preventScroll: true });
        reveal(opens ? group.frame : group.card, part("view"));
        reveal(other, part("view"));
      };
      const attributes = { role: "button", tabindex: 0, "aria-expanded": !opens };
      for (const [name, value] of Object.entries(attributes)) handle.setAttribute(name, value);
      handle.addEventListener("click", toggle);
      handle.addEventListener("keydown", (event) => {
        if (event.key !== "Enter" && event.key !== " ") return;
        event.preventDefault();
        toggle();
      });
    }
  }

  const moves = { first: () => 0, back: () => at - 1, next: () => at + 1, last: () => last };
  const keys = { Home: "first", ArrowLeft: "back", ArrowRight: "next", End: "last" };
  function onKey(event) {
    if (!keys[event.key] || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    event.stopPropagation();
    show(moves[keys[event.key]]());
  }
  for (const [name, move] of Object.entries(moves)) part(name).onclick = () => show(move());
  for (const [name, isOpen] of [["open-all", true], ["fold-all", false]]) {
    part(name).onclick = () => fold(graph.groups, isOpen);
    part(name).hidden = !graph.groups.length;
  }
  slider.max = last;
  slider.oninput = () => show(Number(slider.value));
  page.tabIndex = 0;
  page.addEventListener("keydown", onKey);
  if (page.matches("body > .mt-alone:only-child")) document.addEventListener("keydown", onKey);
  part("controls").hidden = part("panel").hidden = false;
  show(0);
}

// Notebooks run a script in ways that hide where it stood, so each starts any copy that waits.
for (const page of document.querySelectorAll(".minitf-tape.mt-page")) {
  if (page.minitfStarted || !page.querySelector(".mt-data")) continue;
  page.minitfStarted = true;
  start(page);
}
