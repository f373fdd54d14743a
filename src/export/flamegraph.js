// Names are read and written through textContent alone, so none can become markup.
'use strict';
const ROW = 18, HEADING = 28, GLYPH = 6.7, NARROWEST = 2;
const root = document.documentElement;
const textOf = id => document.getElementById(id).textContent;
const numbersOf = id => JSON.parse(`[${textOf(id)}0]`).slice(0, -1);
const all = selector => [...document.querySelectorAll(selector)];

// The profile; see flamegraph.c. Frame 0 is above all others, and is named after the last line.

const names = (textOf('names') + 'all').split('\n');
const rows = numbersOf('rows');
const [FATE, COMPLETED, SAMPLES, WEIGHT, COLUMNS] = [2, 3, 4, 5, 6];
const fates = [null, null, 'repaired', 'guessed', 'broken', 'unchecked'];
const bars = [...fates.slice(2), 'completed'];

// In preorder, so those below a frame end at its `end`. It has the stacks from `first` up to that one's.
function readFrames(data) {
  const [name, level, parent, end, first] = Array.from({ length: 5 }, () => new Int32Array(data.length + 2));
  const path = [0];
  let count = 1, stacks = 0;
  name[0] = names.length - 1;
  for (let at = 0; at < data.length; stacks++) {
    for (const shared = data[at++]; path.length > shared + 1;) end[path.pop()] = count;
    for (let added = data[at++]; added > 0; added--, count++) {
      name[count] = data[at++];
      level[count] = path.length;
      parent[count] = path[path.length - 1];
      first[count] = stacks;
      path.push(count);
    }
  }
  for (const frame of path) end[frame] = count;
  first[count] = stacks;
  return { name, level, parent, end, first, count, stacks };
}

const frames = readFrames(numbersOf('stacks'));
const ranges = new Map();
for (const data = numbersOf('ranges'); data.length;) {
  const [name, after, low, high] = data.splice(-4);
  ranges.set(name, { after, low, high });
}

// For each side, running sums by stack, over the samples whose stack on one side has that frame.
function sumUp(side, frame) {
  const low = frames.first[frame], high = frames.first[frames.end[frame]];
  return [0, 1].map(own => {
    const sums = Object.fromEntries(['weight', 'samples', ...bars].map(key => [key, new Float64Array(frames.stacks + 1)]));
    for (let at = 0; at < rows.length; at += COLUMNS) {
      if (rows[at + side] < low || rows[at + side] >= high) continue;
      const stack = rows[at + own] + 1, weight = rows[at + WEIGHT], fate = fates[rows[at + FATE]];
      sums.weight[stack] += weight;
      sums.samples[stack] += rows[at + SAMPLES];
      if (fate) sums[fate][stack] += weight;
      if (rows[at + COMPLETED]) sums.completed[stack] += weight;
    }
    for (const sum of Object.values(sums))
      for (let stack = 1; stack < sum.length; stack++) sum[stack] += sum[stack - 1];
    return sums;
  });
}

const within = (sum, frame) => sum[frames.first[frames.end[frame]]] - sum[frames.first[frame]];
const whole = sumUp(0, 0);
const percent = (part, total = within(whole[0].weight, 0)) => total ? 100 * part / total : 0;
const written = value => `${value.toFixed(2)}%`;
const counted = (count, noun) => `${count} ${noun}${count === 1 ? '' : 's'}`;

// The Children share of some functions together, always of the whole profile.
function sharesOf(isWanted) {
  const sums = [0, 0];
  for (let frame = 1; frame < frames.count;) {
    if (!isWanted[frames.name[frame]]) { frame++; continue; }
    sums[0] += within(whole[0].weight, frame);
    sums[1] += within(whole[1].weight, frame);
    frame = frames.end[frame];
  }
  const [before, after] = sums.map(sum => percent(sum));
  // A range is of one function in one binary, by period.
  const range = isWanted.indexOf(1) === isWanted.lastIndexOf(1) && ranges.get(isWanted.indexOf(1));
  return `${written(before)} before, ${written(after)} after` + (range && Math.abs(range.after - after) < 0.01 ?
    ` (truly ${range.low.toFixed(2)} to ${written(range.high)})` : '');
}

// Names

function withoutArguments(name) {
  let depth = 0;
  return name.replace(/operator ?(?:<=>|<<=?|>>=?|->\*?|[<>]=?)|->|[<>]|[^<>o-]+|./g, (part, at) => {
    // Rust's <T as Trait> at the start is no list of arguments.
    if (part === '<' && (depth || /\w|[)=<>]/.test(name[at - 1] ?? ''))) return depth++ ? '' : '<\u2026';
    if (part === '>' && depth) return --depth ? '' : '>';
    return depth ? '' : part;
  });
}

// Template arguments go first, and then scopes, so that the function's own name stays longest.
function shorten(name, fits) {
  if (name.length <= fits) return name;
  if (fits < 3) return '';
  const scopes = withoutArguments(name).split('::');
  const own = scopes.length - 1 - (scopes.length > 1 && /^[{]|^operator[(][)]/.test(scopes.at(-1)));
  for (let first = 0; first <= own; first++) {
    const text = (first && first < own ? '\u2026::' : '') + scopes.slice(first).join('::');
    if (text.length <= fits) return text;
  }
  return scopes.slice(own).join('::').slice(0, fits - 1) + '\u2026';
}

// A name as perf prints it means that function; other text, all that contain it.
function matcherFor(text, isPattern) {
  if (isPattern) {
    const pattern = new RegExp(text);
    return name => pattern.test(name);
  }
  const bare = text.trim().replace(/ \(inlined\)$|\+0x[0-9a-f]+$/, '').replace(/@@?(?!plt$)[\w.]+$/, '');
  const exact = [text, bare].find(one => names.slice(0, -1).includes(one));
  return exact ? name => name === exact : name => name.includes(text);
}

// The page

function add(parent, tag, properties) {
  const element = document.createElementNS('http://www.w3.org/1999/xhtml', tag);
  return parent.appendChild(Object.assign(element, properties));
}

const island = root.appendChild(document.createElementNS(root.namespaceURI, 'foreignObject'));
for (const element of [root, island])
  for (const size of ['width', 'height']) element.setAttribute(size, '100%');
root.removeAttribute('viewBox');
root.classList.add('live');

const app = add(island, 'div', { id: 'app' });
const [titleLine, searchLine] = [0, 1].map(() => add(app, 'div', { className: 'line' }));
const [title, subtitle] = all('#title tspan').map(span => span.textContent);
add(titleLine, 'h1', { textContent: title, title });
add(titleLine, 'span', { className: 'aside cut wide', textContent: subtitle });
const query = add(searchLine, 'input', { id: 'query', type: 'search', placeholder: 'Search (/)', ariaLabel: 'Search' });
const patternLabel = add(searchLine, 'label');
const isPattern = add(patternLabel, 'input', { type: 'checkbox' });
patternLabel.append('Regular expression');
const matched = add(searchLine, 'output', { id: 'matched', className: 'cut wide' });
const views = { Before: [0], After: [1], Both: [0, 1] };
const buttons = Object.keys(views).map(name => add(titleLine, 'button', { textContent: name, onclick: () => show(name) }));
const reset = add(searchLine, 'button', { textContent: 'Reset zoom', onclick: () => zoom(selected.side, 0) });
const key = add(app, 'div', { id: 'key', className: 'line aside' });
for (const swatch of all('#legend rect')) {
  const entry = add(key, 'span');
  add(entry, 'i', { className: swatch.classList[0] });
  entry.append(swatch.nextSibling.textContent);
}
const scroller = add(app, 'div', { id: 'graphs', tabIndex: -1 });
const panels = all('.heading').map(heading => {
  const section = add(scroller, 'section');
  const name = heading.firstChild.textContent, expected = heading.lastChild.textContent;
  const note = add(add(section, 'h2', { textContent: name }), 'span', { className: 'aside' });
  const graph = add(section, 'div', { className: 'graph', tabIndex: 0, ariaLabel: name });
  return { section, note, expected, graph, canvas: add(graph, 'canvas'), cursor: add(graph, 'div'), boxes: [] };
});
const nameLine = add(app, 'div', { className: 'line' });
const fullName = add(nameLine, 'div', { id: 'name', className: 'wide', tabIndex: -1 });
const copy = () => navigator.clipboard.writeText(fullName.textContent);
add(nameLine, 'button', { textContent: 'Copy', onclick: copy });
const facts = add(app, 'output', { id: 'facts', className: 'cut' });
add(app, 'div', { className: 'aside cut', textContent: 'Click or Enter zooms, Esc resets, arrows select, / searches, ' +
  'n goes to the next match, c copies the name, and 1, 2 and 3 switch the view.' });

// What is shown

let focus = { side: 1, frame: 0 }, selected = focus, described = focus;
let sums = whole;
let isFound = new Uint8Array(names.length);
const foundBefore = new Int32Array(frames.count + 1);
const weightOf = (side, frame) => within(sums[side].weight, frame);
const shades = names.map(name => (name.length + (name.codePointAt(name.length >> 1) ?? 0)) % 4);

const colours = Object.fromEntries(['shade0', 'shade1', 'shade2', 'shade3', 'small', 'same', 'found', ...bars].map(kind => {
  const probe = add(app, 'i', { className: kind }), colour = getComputedStyle(probe).getPropertyValue('--colour');
  probe.remove();
  return [kind, colour];
}));

function kindOf({ frame, last }) {
  const name = frames.name[frame];
  if (last ? foundBefore[frames.end[last]] > foundBefore[frame] : isFound[name]) return 'found';
  return last ? 'small' : frame && name === frames.name[described.frame] ? 'same' : `shade${shades[name]}`;
}

function paintBox(pen, side, box) {
  const { frame, left } = box, top = frames.level[frame] * ROW;
  const width = Math.max(Math.round(left + box.width) - Math.round(left) - 1, 1);
  const fill = (kind, x, y, w, h) => { pen.fillStyle = colours[kind]; pen.fillRect(Math.round(left) + x, top + y, w, h); };
  let x = 0;
  fill(kindOf(box), 0, 0, width, ROW - 1);
  if (box.last) return;
  for (const kind of bars) {
    const bar = Math.round(width * within(sums[side][kind], frame) / weightOf(side, frame));
    if (bar) fill(kind, ...kind === 'completed' ? [0, 0, bar, 2] : [x, ROW - 4, bar, 3]);
    x += bar;
  }
  box.label ??= shorten(names[frames.name[frame]], Math.floor((width - 5) / GLYPH));
  if (!box.label) return;
  pen.fillStyle = '#1c2733';
  pen.fillText(box.label, left + 4, top + 12, width - 4);
}

// Neighbours that are too narrow become one grey box, which has a `last`.
function layOut(side, scale, deepest) {
  const boxes = [];
  for (let frame = 0; frame < frames.count;) {
    const left = sums[side].weight[frames.first[frame]] * scale, width = weightOf(side, frame) * scale;
    const run = boxes.at(-1);
    if (width >= NARROWEST) {
      boxes.push({ frame, left, width });
      frame = frames.level[frame] < deepest ? frame + 1 : frames.end[frame];
      continue;
    }
    if (width && run?.last && frames.parent[run.last] === frames.parent[frame])
      Object.assign(run, { width: run.width + width, last: frame });
    else if (width)
      boxes.push({ frame, left, width, last: frame });
    frame = frames.end[frame];
  }
  return boxes.filter(box => box.width >= 1 || foundBefore[frames.end[box.last]] > foundBefore[box.frame]);
}

// The page grows as it is scrolled, so a stack of any depth costs what is in view.
function draw() {
  const top = Math.floor(scroller.scrollTop), height = scroller.clientHeight;
  const deepest = Math.max((top + 2 * height) / ROW, frames.level[selected.frame] + height / ROW);
  panels.forEach((panel, side) => {
    if (panel.section.hidden) return;
    const { graph, canvas } = panel, width = graph.clientWidth, scale = width / (weightOf(side, 0) || 1);
    const boxes = layOut(side, scale, deepest), isSelected = side === selected.side;
    const levels = boxes.reduce((most, box) => Math.max(most, frames.level[box.frame]), isSelected ? frames.level[selected.frame] : 0);
    panel.boxes = boxes.filter(box => Math.abs(frames.level[box.frame] * ROW - top - height / 2) < height / 2 + ROW);
    graph.style.height = `${(levels + 1) * ROW}px`;
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    canvas.style.cssText = `top:${top}px;width:${width}px;height:${height}px`;
    const pen = Object.assign(canvas.getContext('2d'), { font: getComputedStyle(fullName).font });
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, -top * devicePixelRatio);
    for (const box of panel.boxes) paintBox(pen, side, box);
    panel.cursor.style.cssText = !isSelected ? 'display:none' : `top:${frames.level[selected.frame] * ROW}px;` +
      `left:${sums[side].weight[frames.first[selected.frame]] * scale}px;width:${weightOf(side, selected.frame) * scale}px`;
    const samples = counted(within(sums[side].samples, 0), 'sample');
    panel.note.textContent = !focus.frame ? panel.expected :
      side === focus.side ? `${samples} in ${shorten(names[frames.name[focus.frame]], 40)}` : `the same ${samples}`;
  });
}

let isDrawDue = false;
function redraw() {
  if (!isDrawDue) requestAnimationFrame(() => { isDrawDue = false; draw(); });
  isDrawDue = true;
}

function describe(target) {
  const { side, frame } = described = target, weight = weightOf(side, frame);
  const isIt = new Uint8Array(names.length).fill(1, frames.name[frame], frames.name[frame] + 1);
  const parts = bars.map(kind => [percent(within(sums[side][kind], frame), weight), kind]).filter(([part]) => part);
  fullName.textContent = names[frames.name[frame]];
  facts.title = facts.textContent = (frame ? `In all: ${sharesOf(isIt)}. Here: ` : '') +
    `${counted(within(sums[side].samples, frame), 'sample')}, ${written(percent(weight))}` +
    parts.map(([part, kind]) => `, ${Number(part.toPrecision(2))}% of it ${kind}`).join('');
  redraw();
}

// With room for so many levels below it.
function select(side, frame, room = 2) {
  const top = frames.level[frame] * ROW, bottom = top + (1 + room) * ROW + HEADING;
  const { style } = panels[side].graph;
  style.height = `${Math.max(parseInt(style.height || 0, 10), bottom)}px`;
  scroller.scrollTop = Math.min(top, Math.max(scroller.scrollTop, bottom - scroller.clientHeight));
  describe(selected = { side, frame });
}

// Both sides then show the samples that have the frame, so that the other tells where they went.
function zoom(side, frame) {
  focus = { side, frame };
  sums = frame ? sumUp(side, frame) : whole;
  reset.disabled = !frame;
  select(side, frame || (side === selected.side ? selected.frame : 0), scroller.clientHeight / ROW / 2);
}

function show(view) {
  const side = views[view].includes(selected.side) ? selected.side : views[view][0];
  const hadKeys = document.activeElement === panels[selected.side].graph;
  panels.forEach(({ section }, own) => { section.hidden = !views[view].includes(own); });
  buttons.forEach(button => button.setAttribute('aria-pressed', button.textContent === view));
  select(side, weightOf(side, selected.frame) ? selected.frame : 0);
  if (hadKeys) panels[side].graph.focus({ preventScroll: true });
}

function search() {
  isFound = new Uint8Array(names.length);
  try {
    const matches = query.value ? matcherFor(query.value, isPattern.checked) : () => false;
    names.slice(0, -1).forEach((name, number) => { isFound[number] = matches(name); });
    const count = isFound.reduce((sum, one) => sum + one, 0);
    matched.textContent = query.value && counted(count, 'function') + (count ? `: ${sharesOf(isFound)}` : '');
  } catch {
    matched.textContent = 'That is no regular expression';
  }
  for (let frame = 0; frame < frames.count; frame++)
    foundBefore[frame + 1] = foundBefore[frame] + isFound[frames.name[frame]];
  redraw();
}

// The keyboard

function childrenOf(side, frame) {
  const children = [];
  for (let child = frame + 1; child < frames.end[frame]; child = frames.end[child])
    if (weightOf(side, child)) children.push(child);
  return children;
}

function neighbour({ side, frame }, step) {
  const siblings = frame ? childrenOf(side, frames.parent[frame]) : [];
  return siblings[siblings.indexOf(frame) + step] ?? frame;
}

// The widest match; or from a match, the next narrower one.
function nextMatch({ side, frame: from }) {
  const isWider = (a, b) => (weightOf(side, a) - weightOf(side, b) || b - a) > 0;
  let widest = 0, next = 0;
  for (let frame = 1; frame < frames.count; frame++) {
    if (!isFound[frames.name[frame]] || !weightOf(side, frame)) continue;
    if (!widest || isWider(frame, widest)) widest = frame;
    if (isFound[frames.name[from]] && isWider(from, frame) && (!next || isWider(frame, next))) next = frame;
  }
  return next || widest || from;
}

const move = to => () => select(selected.side, to(selected));
const keys = {
  ArrowUp: move(({ frame }) => frames.parent[frame]),
  ArrowDown: move(({ side, frame }) => childrenOf(side, frame).reduce(
    (best, child) => best === frame || weightOf(side, child) > weightOf(side, best) ? child : best, frame)),
  ArrowLeft: move(at => neighbour(at, -1)),
  ArrowRight: move(at => neighbour(at, 1)),
  Enter: () => zoom(selected.side, selected.frame),
  Escape: () => zoom(selected.side, 0),
  '/': () => { query.focus(); query.select(); },
  n: move(nextMatch),
  c: copy,
  1: () => show('Before'),
  2: () => show('After'),
  3: () => show('Both'),
};

document.addEventListener('keydown', event => {
  const isTyping = event.target === query, isOnButton = event.target.localName === 'button';
  if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(keys, event.key)) return;
  if (isTyping ? !['Enter', 'Escape'].includes(event.key) : isOnButton && event.key === 'Enter') return;
  event.preventDefault();
  panels[selected.side].graph.focus({ preventScroll: true });
  if (!isTyping) keys[event.key]();
  else if (event.key === 'Enter') select(selected.side, nextMatch({ side: selected.side, frame: 0 }));
});
panels.forEach((panel, side) => {
  const on = (type, listener) => panel.graph.addEventListener(type, listener);
  function frameAt({ clientX, clientY }) {
    const { x, y } = panel.graph.getBoundingClientRect(), level = Math.floor((clientY - y) / ROW);
    const box = panel.boxes.find(one => frames.level[one.frame] === level && clientX - x >= one.left && clientX - x < one.left + one.width);
    return box && { side, frame: box.last ? frames.parent[box.frame] : box.frame };
  }
  on('click', event => zoom(side, frameAt(event)?.frame ?? 0));
  on('mousemove', event => {
    const target = frameAt(event) ?? selected;
    if (target.side !== described.side || target.frame !== described.frame) describe(target);
  });
  on('mouseleave', () => describe(selected));
  on('keyup', () => side === selected.side || select(side, weightOf(side, selected.frame) ? selected.frame : 0));
});
query.addEventListener('input', search);
isPattern.addEventListener('change', search);
scroller.addEventListener('scroll', redraw);
addEventListener('resize', redraw);
reset.disabled = true;
show(rows.some((stack, at) => at % COLUMNS === 0 && stack !== rows[at + 1]) ? 'Both' : 'After');
