// Writes this process's report, with one JSON record on each line. report.rs reads it.
'use strict';

// Tests may replace the functions of `fs`, so the real ones are kept.
const { openSync, writeSync } = require('node:fs');
const path = require('node:path');
const { pathToFileURL } = require('node:url');
const { contains } = require('./nesting.cjs');
const settings = require('./settings.json');

const { stringify } = JSON;
const BUFFER_CHARACTERS = 64 * 1024;
const MESSAGE_END_CHARACTERS = 1000;
const MAX_FRAMES = 3;
const FRAME = /^\s+at .*(:\d+:\d+|<anonymous>|index \d+)\)?$/;
const LIBRARY_FRAME = /node:|node_modules|<anonymous>\)?$|index \d+\)$/;
// Process ids are used again, and threads share one.
const REPORT_PATH = path.join(settings.reports, `${process.pid}-${process.hrtime.bigint()}`);
const ROOT_PREFIXES = [`${pathToFileURL(settings.root)}/`, `${settings.root}/`];

/** @type {number | undefined} */
let descriptor;
let unwritten = '';
let isWhole = true;

/**
 * Runs code that must not disturb the runner, whatever goes wrong in it.
 * @param {() => void} action
 */
function guard(action) {
  try {
    action();
  } catch {
    isWhole = false;
  }
}

function flush() {
  const bytes = Buffer.from(unwritten);
  unwritten = '';
  guard(() => {
    descriptor ??= openSync(REPORT_PATH, 'a');
    for (let written = 0; written < bytes.length; ) {
      written += writeSync(descriptor, bytes, written);
    }
  });
}

/**
 * Writes a record at once, so that it is there even if the process is killed.
 * @param {object} record
 */
function write(record) {
  unwritten += `${stringify(record)}\n`;
  flush();
}

/**
 * Removes the checkout's path, and any half of a surrogate pair, which is not valid UTF-8.
 * @param {string} text
 * @returns {string}
 */
function portable(text) {
  const relative = ROOT_PREFIXES.reduce((rest, prefix) => rest.replaceAll(prefix, ''), text);
  return relative.replace(/\p{Surrogate}/gu, '\uFFFD');
}

/**
 * Shortens a failure to its message and the first frames that are in the project's own code.
 * @param {string} text
 * @returns {string}
 */
function shortMessage(text) {
  let frames = 0;
  const isKept = (line) => {
    if (!FRAME.test(line)) return true;
    if (LIBRARY_FRAME.test(line)) return false;
    frames += 1;
    return frames <= MAX_FRAMES;
  };
  const kept = text.split('\n').filter(isKept).join('\n');
  if (kept.length <= 2 * MESSAGE_END_CHARACTERS) return portable(kept);
  const start = kept.slice(0, MESSAGE_END_CHARACTERS);
  return portable(`${start}\n...\n${kept.slice(-MESSAGE_END_CHARACTERS)}`);
}

/**
 * @param {any} error Anything that was thrown.
 * @returns {string} Its message and its stack.
 */
function describeError(error) {
  if (typeof error?.message !== 'string') return require('node:util').inspect(error);
  const stack = String(error.stack ?? '');
  return stack.includes(error.message) ? stack : `${error.message}\n${stack}`;
}

/** Reports one run of one test file. */
class SuiteReport {
  /** @param {string} file An absolute path. */
  constructor(file) {
    // The folder of a file outside the work tree may have another name in each run.
    const isOurs = contains(settings.top, file);
    this.suite = isOurs ? path.relative(settings.root, file) : path.basename(file);
    /** @type {Map<string, number>} */
    this.timesNamed = new Map();
    this.hasFailure = false;
  }

  /**
   * Says that the suite is broken, for this reason, unless `finish` follows.
   * @param {string} [message]
   */
  start(message = 'The process ended before the tests of this file had finished.') {
    write({ started: { suite: this.suite, message: shortMessage(message) } });
  }

  finish() {
    write({ finished: this.suite });
  }

  /**
   * @param {string[]} groups The titles of the groups around the test, from the outermost.
   * @param {string} title
   * @param {'passed' | 'failed' | 'skipped'} status
   * @param {string} [failure]
   */
  addTest(groups, title, status, failure) {
    const fullTitle = portable([...groups, title].join(' > ')) || '(no title)';
    // Tests with the same title are numbered, so that one cannot hide the other.
    const number = (this.timesNamed.get(fullTitle) ?? 0) + 1;
    this.timesNamed.set(fullTitle, number);
    const name = number === 1 ? fullTitle : `${fullTitle} #${number}`;
    const message = status === 'failed' && failure ? shortMessage(failure) : undefined;
    const test = { suite: this.suite, name, declared: portable(title), status, message };
    unwritten += `${stringify({ test })}\n`;
    this.hasFailure ||= status === 'failed';
    if (status === 'failed' || unwritten.length > BUFFER_CHARACTERS) flush();
  }

  /** @param {string} message */
  markBroken(message) {
    this.hasFailure = true;
    write({ broken: { suite: this.suite, message: shortMessage(message) } });
  }
}

/** @param {string} runner */
function noteRunner(runner) {
  write({ runner });
}

/** @param {string} file */
function noteForeignFile(file) {
  write({ foreign: file });
}

/**
 * Ends a runner that would wait for ever. The gate's output may go to a file, so a line that
 * said so might never be read.
 * @param {string} cause
 */
function exitForWatchMode(cause) {
  write({ watching: cause });
  process.exit(1);
}

/** @returns {boolean} Whether a runner may exit 0 in spite of the failures that it reported. */
function mayExcuseFailures() {
  return settings.keepsGoing && isWhole;
}

module.exports = {
  SuiteReport,
  describeError,
  exitForWatchMode,
  guard,
  mayExcuseFailures,
  noteForeignFile,
  noteRunner,
};
