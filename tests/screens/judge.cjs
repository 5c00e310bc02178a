// Says whether a snapshot, and then the rest of a stream, leave xterm.js in the same state as the whole stream.
//
// stdin:  {cols, rows, scrollback, exact, cases: [{stream, cut, snapshot, stale}]}, with bytes in base64. The terminal that
//         takes the snapshot is given `stale` first, like a viewer that fell behind. With `exact`, what does not show
//         must agree too: which rows continue a line, and the foreground of a space.
// stdout: for each case, a list of differences.
'use strict';
const fs = require('node:fs');
const path = require('node:path');

const WEB = path.join(__dirname, '../../gateway/web');
const { Terminal } = require(path.join(WEB, 'node_modules/@xterm/headless'));

// A comparison this far after the cut catches wrong hidden state before a repaint covers it.
const SOON = 200;
const FLAGS = ['Bold', 'Dim', 'Italic', 'Underline', 'Blink', 'Inverse', 'Invisible', 'Strikethrough', 'Overline', 'Protected'];

const widths = new Uint8Array(0x110000).fill(1).fill(0, 0, 0x20).fill(0, 0x7f, 0xa0);
for (const [first, last, width] of require(path.join(WEB, 'src/widths.json'))) widths.fill(width, first, last + 1);

function open({ cols, rows, scrollback, exact }) {
  const windowOptions = { pushTitle: true, popTitle: true };
  const terminal = new Terminal({ cols, rows, scrollback, windowOptions, allowProposedApi: true, logLevel: 'off' });
  terminal.unicode.register({
    version: 'worker',
    wcwidth: (point) => widths[point],
    charProperties(point, preceding) {
      const previous = (preceding >> 1) & 3;
      return widths[point] === 0 && previous > 0 ? (previous << 1) | 1 : widths[point] << 1;
    },
  });
  terminal.unicode.activeVersion = 'worker';
  terminal.title = '';
  terminal.exact = exact;
  terminal.onTitleChange((title) => (terminal.title = title));
  return terminal;
}

// SGR 31 and SGR 38;5;1 name the same colour.
const colour = (isDefault, isRgb, value) => (isDefault ? '' : isRgb ? `#${value.toString(16)}` : value);

// Of an empty cell only the background counts: see "What a snapshot does not carry" in docs/screens.md.
function styleOf(terminal, cell, text) {
  const background = colour(cell.isBgDefault(), cell.isBgRGB(), cell.getBgColor());
  const marked = cell.isInverse() || cell.isUnderline() || cell.isStrikethrough() || cell.isOverline();
  if (text === '' || (text === ' ' && !marked && !terminal.exact)) return `/${background}/`;
  const flags = FLAGS.filter((flag) => cell[`is${flag}`]());
  if (cell.hasExtendedAttrs()) {
    const { urlId, underlineStyle, underlineColor } = cell.extended;
    const link = terminal._core._oscLinkService.getLinkData(urlId);
    if (link) flags.push(`link ${link.id ?? ''} ${link.uri}`);
    if (underlineStyle > 1) flags.push(`style ${underlineStyle}`);
    if (underlineColor && underlineStyle) flags.push(`under ${cell.getUnderlineColor()}`);
  }
  return `${colour(cell.isFgDefault(), cell.isFgRGB(), cell.getFgColor())}/${background}/${flags.join('+')}`;
}

function rowsOf(terminal, buffer) {
  const cell = buffer.getNullCell();
  return Array.from({ length: buffer.length }, (_, y) => {
    const line = buffer.getLine(y);
    // A row that starts with an empty cell is restored as a line of its own, and so is the first.
    let text = terminal.exact && y && line.isWrapped && line.getCell(0).getChars() ? '{wrapped}' : '';
    let style = '//';
    for (let x = 0; x < terminal.cols; x++) {
      line.getCell(x, cell);
      if (cell.getWidth() === 0 && !cell.getChars()) continue;
      const next = cell.isAttributeDefault() ? '//' : styleOf(terminal, cell, cell.getChars());
      text += (next === style ? '' : `{${(style = next)}}`) + (cell.getChars() || ' ');
    }
    return text.trimEnd();
  });
}

function stateOf(terminal) {
  const { active, normal, alternate } = terminal.buffer;
  // xterm.js has no public way to read these.
  const { coreService, coreMouseService, buffer, _charsetService, _inputHandler } = terminal._core;
  return {
    primary: rowsOf(terminal, normal),
    alternate: rowsOf(terminal, alternate),
    cursor: [active.type, active.cursorX, active.cursorY, coreService.isCursorHidden],
    shape: [coreService.decPrivateModes.cursorStyle, coreService.decPrivateModes.cursorBlink],
    modes: [...Object.entries(terminal.modes).map(String), coreMouseService.activeEncoding],
    margins: [buffer.scrollTop, buffer.scrollBottom],
    pen: [styleOf(terminal, _inputHandler._curAttrData, 'x'), Boolean(_charsetService.charset)],
    title: [terminal.title, ..._inputHandler._windowTitleStack],
  };
}

function differences(when, expected, actual) {
  return Object.keys(expected).flatMap((key) => {
    for (let i = 0; i < Math.max(expected[key].length, actual[key].length); i++) {
      const [want, got] = [expected[key][i], actual[key][i]];
      if (want !== got) return [`${when}, ${key}[${i}]: ${JSON.stringify(got)} should be ${JSON.stringify(want)}`];
    }
    return [];
  });
}

function judge(size, { cut, ...encoded }) {
  const [stream, snapshot, stale] = ['stream', 'snapshot', 'stale'].map((key) => Buffer.from(encoded[key], 'base64'));
  const [whole, restored] = [open(size), open(size)];
  const step = (when, forWhole, forRestored = forWhole) => {
    whole._core.writeSync(forWhole);
    restored._core.writeSync(forRestored);
    return differences(when, stateOf(whole), stateOf(restored));
  };
  restored._core.writeSync(stale);
  const noises = [];
  restored.onBell(() => noises.push('the snapshot rang the bell'));
  restored.onData((reply) => noises.push(`the snapshot was answered with ${JSON.stringify(reply)}`));
  const found = [
    ...step('at the cut', stream.subarray(0, cut), snapshot),
    ...noises,
    ...step('soon after', stream.subarray(cut, cut + SOON)),
    ...step('at the end', stream.subarray(cut + SOON)),
  ];
  whole.dispose();
  restored.dispose();
  return found;
}

const { cases, ...size } = JSON.parse(fs.readFileSync(0, 'utf8'));
console.log(JSON.stringify(cases.map((each) => judge(size, each))));
