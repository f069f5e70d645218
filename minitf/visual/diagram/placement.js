// placement.py again, for when a box is opened or closed. That file has the explanations.

const SPACE = 18, PADDING = 14, TITLE_HEIGHT = 18, PORT_SPACING = 24;
const LEAST_GAP = 26, MOST_GAP = 90, LIGHT = 1 / 1024;

const isSource = (box) => !box.above.length && !box.isBend;
const largest = (numbers, start) => numbers.reduce((a, b) => Math.max(a, b), start);

// Gives each box that shows its x, y, width and height.
function place(boxes) {
  for (const box of boxes) {
    [box.width, box.height, box.titleWidth] = box.size;
    box.shows = false;
  }
  measure(boxes[0]);
  settle(boxes[0], 0, 0);
}

function measure(group) {
  const boxes = group.rows.flat();
  boxes.filter((box) => box.isOpen).forEach(measure);
  for (const box of boxes) box.centre = 0;
  for (const downwards of [false, true, false]) {
    for (const row of downwards ? group.rows : [...group.rows].reverse()) {
      pack(row, row.map((box) => wish(box, downwards)));
    }
  }
  const lefts = boxes.map((box) => box.centre - box.width / 2 - PADDING);
  lefts.push(...group.rows[0].map((box) => box.centre - group.titleWidth));
  const left = lefts.reduce((a, b) => Math.min(a, b));
  for (const box of boxes) box.centre = Math.floor(box.centre - left + 0.5);
  const width = largest(boxes.map((box) => box.centre + box.width / 2 + PADDING), group.titleWidth);
  group.width = width + (width % 2);
  group.height = stack(group);
}

function wish(box, downwards) {
  const orElse = (links, others) => (links.length ? links : others);
  let shifts;
  if (box.above.length && (downwards || !box.below.length)) {
    const links = box.above.filter((link) => !isSource(link.upper));
    shifts = orElse(links, box.above).map((link) => -slant(link));
  } else {
    const onward = box.below.filter((link) => box.isBend && link.lower.isBend);
    shifts = orElse(onward, box.below).map(slant);
  }
  const isAside = isSource(box) || !(box.below.length || downwards);
  const mean = shifts.reduce((a, b) => a + b, 0) / Math.max(shifts.length, 1);
  return [box.centre + mean, isAside ? LIGHT : 1];
}

function slant({ upper, lower, outlet, inlet }) {
  const start = upper.centre + (upper.isOpen ? port(upper, outlet, false) : 0);
  return lower.centre + (lower.isOpen ? port(lower, inlet, true) : 0) - start;
}

function port(box, i, isInlet) {
  if (box.isOpen) return box.rows.at(isInlet ? 0 : -1)[i].centre - box.width / 2;
  const count = isInlet ? box.above.length : box.outlets;
  return Math.floor((i - (count - 1) / 2) * Math.min(PORT_SPACING, box.width / (count + 1)));
}

function pack(row, wishes) {
  const offsets = [], blocks = [];
  let edge = 0;
  row.forEach((box, i) => {
    offsets.push(edge + box.width / 2);
    edge += box.width + SPACE;
    let weight = wishes[i][1], total = (wishes[i][0] - offsets[i]) * weight, count = 1;
    while (blocks.length && blocks.at(-1)[0] / blocks.at(-1)[1] > total / weight) {
      const last = blocks.pop();
      [total, weight, count] = [total + last[0], weight + last[1], count + last[2]];
    }
    blocks.push([total, weight, count]);
  });
  const shifts = blocks.flatMap(([total, weight, count]) => Array(count).fill(total / weight));
  row.forEach((box, i) => (box.centre = offsets[i] + shifts[i]));
}

function stack(group) {
  let y = group.parent ? TITLE_HEIGHT : 0;
  for (const row of group.rows) {
    const slants = row.flatMap((box) => box.above.map((link) => Math.abs(slant(link))));
    if (slants.length) y += Math.min(MOST_GAP, LEAST_GAP + Math.floor(largest(slants, 0) / 8));
    else if (row !== group.rows[0]) y += PADDING;
    const top = y;
    y += largest(row.map((box) => box.height), 0);
    for (const box of row) [box.rowTop, box.rowBottom] = [top, y];
  }
  return y;
}

function settle(box, x, y) {
  Object.assign(box, { x, y, shows: true });
  if (!box.isOpen && box.parent) return;
  for (const child of box.rows.flat()) {
    settle(child, x + child.centre - child.width / 2, y + child.rowBottom - child.height);
  }
}

function route(links) {
  const points = [];
  for (const { upper, lower, outlet, inlet } of links) {
    if (!upper.shows) continue;
    const start = [upper.x + upper.width / 2 + port(upper, outlet, false), upper.y + upper.height];
    const x = lower.x + lower.width / 2 + port(lower, inlet, true);
    for (const point of [start, [x, start[1] + lower.rowTop - upper.rowBottom], [x, lower.y]]) {
      if (points.length > 1 && points.slice(-2).every((p) => p[0] === point[0])) points.pop();
      points.push(point);
    }
  }
  return points;
}

// As `_path` in svg.py.
function path(points) {
  if (!points.length) return "";
  const curves = points.slice(1).map(([x, y], i) => {
    const [lastX, lastY] = points[i], middle = Math.floor((lastY + y - 6) / 2);
    return x === lastX ? `L${x},${y}` : `C${lastX},${middle} ${x},${middle} ${x},${y - 6}L${x},${y}`;
  });
  const [x, y] = points.at(-1);
  return `M${points[0]}${curves.join("")}M${x - 4},${y - 6}L${x},${y}L${x + 4},${y - 6}`;
}
