// Reports the tests of node:test.
//
// `node --test` starts a child for each file. Each child reports its own tests, as a file that is
// run directly does, because only the child can tell that it was cut short.
'use strict';

const { appendFileSync, readFileSync } = require('node:fs');
const path = require('node:path');
const { isMainThread } = require('node:worker_threads');
const { enterTests, isOutermost } = require('./nesting.cjs');
const report = require('./report.cjs');

/**
 * @typedef {object} NodeTest The parts of Node's own object for a test that are used here.
 * @property {NodeTest | null} parent
 * @property {NodeTest[]} subtests
 * @property {boolean} finished
 * @property {boolean} passed
 * @property {boolean} [reported] Is set on the root when the whole run has been summed up.
 *
 * @typedef {object} TestEvent
 * @property {string} name
 * @property {number} nesting
 * @property {string} [file]
 * @property {string | boolean} [skip]
 * @property {string | boolean} [todo]
 * @property {string | boolean} [expectFailure]
 * @property {{type?: string, error?: Error & {failureType?: string}}} details
 */

const startFolder = process.cwd();
const entryFile = process.argv[1] ?? '';
const isChild = Boolean(process.env.NODE_TEST_CONTEXT);
const isCommand = !isChild && process.execArgv.includes('--test');

/** @type {NodeTest | undefined} */
let root;
/** @type {'unknown' | 'runs tests' | 'starts children'} */
let role = 'unknown';
/** @type {Map<string, InstanceType<typeof report.SuiteReport>>} */
const suites = new Map();
/** @type {string[]} The title of the present test or group at each depth. */
const titles = [];
/** @type {string | undefined} A reason to fail that is no test's result. */
let otherFailure;
/** @type {string | undefined} */
let uncaughtError;
let isListeningForExit = false;

/** @param {string} file */
function suiteOf(file) {
  if (!suites.has(file)) {
    suites.set(file, new report.SuiteReport(file));
    suites.get(file).start();
  }
  return suites.get(file);
}

/**
 * A child adds a line to this file if its report explains why it fails.
 * @param {number} parentId
 * @returns {string}
 */
function explainedFile(parentId) {
  return path.join(__dirname, `explained-${parentId}`);
}

function startRunningTests() {
  role = 'runs tests';
  enterTests();
  // Without isolation, the command runs the tests of all files itself.
  if (!isCommand) suiteOf(entryFile);
}

function listenForExit() {
  if (isListeningForExit) return;
  isListeningForExit = true;
  report.noteRunner('node:test');
  process.on('uncaughtExceptionMonitor', (error) => report.guard(() => noteUncaught(error)));
  process.on('exit', (code) => report.guard(() => onExit(code)));
}

/** @param {unknown} error */
function noteUncaught(error) {
  uncaughtError = report.describeError(error);
  if (root?.reported) otherFailure = uncaughtError;
  // Node may die of it without an exit event.
  if (!root?.reported) suites.get(entryFile)?.start(uncaughtError);
}

/**
 * @param {TestEvent} event
 * @param {boolean} hasPassed
 */
function onResult(event, hasPassed) {
  if (role !== 'runs tests') return;
  const nameAsFile = path.resolve(startFolder, event.name);
  const file = event.file ?? nameAsFile;
  const suite = suiteOf(isCommand ? file : entryFile);
  const { error, type } = event.details;
  const isExcused = [event.todo, event.expectFailure].some((mark) => mark || mark === '');
  // The subtests that failed are reported, and must not hide a new failure of their parent.
  const hasFailed = !hasPassed && error?.failureType !== 'subtestsFailed';
  const failure = hasFailed ? describeFailure(event) : undefined;
  // Node makes up a test for a file that declares none, and for a file's `after` hook that fails.
  const isFile = event.nesting === 0 && nameAsFile === file;
  const groups = titles.slice(0, event.nesting);
  if (type === 'suite' || (isFile && (isCommand || error?.failureType === 'hookFailed'))) {
    if (hasFailed && !isExcused) suite.markBroken(`${event.name}: ${failure}`);
  } else if (hasFailed && (event.todo === undefined || event.todo === false)) {
    suite.addTest(groups, event.name, 'failed', failure);
  } else {
    const isSkipped = isExcused || event.skip || event.skip === '';
    suite.addTest(groups, event.name, isSkipped ? 'skipped' : 'passed');
  }
}

/**
 * @param {TestEvent & {line?: number}} event
 * @returns {string}
 */
function describeFailure({ details: { error }, file, line }) {
  const cause = error?.cause ?? error;
  const text = typeof cause === 'string' ? cause : report.describeError(cause);
  return file ? `${text}\nThe test is at ${file}:${line}` : text;
}

/** @param {import('node:events').EventEmitter} events */
function listen(events) {
  const on = (name, listener) => {
    events.prependListener(name, (event) => report.guard(() => listener(event)));
  };
  // Node sets the exit code at the first failure or, in newer versions, at its summary. If it is
  // set before that, something else wants the process to fail.
  const checkAtFirst = (name, isFailure) => {
    let isFirst = true;
    on(name, (event) => {
      if (!isFirst || !isFailure(event)) return;
      isFirst = false;
      if (process.exitCode) otherFailure ??= `The exit code was set to ${process.exitCode}.`;
    });
  };
  checkAtFirst('test:fail', () => true);
  checkAtFirst('test:summary', (summary) => !summary.success);
  on('test:start', ({ name, nesting }) => titles.splice(nesting, Infinity, name));
  on('test:pass', (event) => onResult(event, true));
  on('test:fail', (event) => onResult(event, false));
  // This is how Node tells of errors outside any test, and of too little coverage.
  on('test:diagnostic', ({ message, nesting }) => {
    const isSummary = root.reported || role === 'starts children';
    if (isSummary && nesting === 0 && /^(Error|Warning): /.test(message)) otherFailure = message;
  });
}

/**
 * Ends the reports of the files that ran here.
 * @param {number} code
 * @returns {boolean} Whether the failures in them are the only reason for this exit code.
 */
function finishSuites(code) {
  const isCutShort = root !== undefined && root.subtests.some((test) => !test.finished);
  const hasFailure = [...suites.values()].some((suite) => suite.hasFailure);
  const entry = suites.get(entryFile);
  if (isCutShort) {
    entry?.start(uncaughtError);
    return false;
  }
  if (code !== 0 && (otherFailure || !hasFailure)) {
    entry?.markBroken(otherFailure ?? uncaughtError ?? `The process exited with code ${code}.`);
  }
  suites.forEach((suite) => suite.finish());
  const failedToLoad = root === undefined && uncaughtError !== undefined;
  return failedToLoad || (hasFailure && Boolean(root?.reported));
}

/** @returns {boolean} Whether each child that failed has said that its report explains it. */
function childrenAreExplained() {
  const failed = root.subtests.filter((file) => !file.passed);
  if (!root.reported || failed.length === 0) return false;
  const explained = readFileSync(explainedFile(process.pid), { encoding: 'utf8', flag: 'a+' });
  return explained.split('\n').length - 1 === failed.length;
}

/** @param {number} code */
function onExit(code) {
  const isExplained = role === 'runs tests' ? finishSuites(code) : childrenAreExplained();
  if (code !== 1 || !isExplained || otherFailure || !report.mayExcuseFailures()) return;
  if (isChild) {
    appendFileSync(explainedFile(process.ppid), 'explained\n');
  } else if (isCommand || role === 'runs tests') {
    // A program that calls `run()` chooses its exit code itself, so that one is left alone.
    process.exitCode = 0;
  }
}

/**
 * Is called for each test, group and file while Node is still constructing it.
 * @param {NodeTest} test
 * @param {import('node:events').EventEmitter} events
 */
function observe(test, events) {
  report.guard(() => {
    if (root === undefined) {
      if (!isMainThread || !(isChild || isOutermost())) return;
      root = test;
      // Without isolation, Node makes the root before it loads this script.
      while (root.parent) root = root.parent;
      listenForExit();
      listen(events);
    }
    if (role !== 'unknown' || test === root) return;
    if (test.constructor.name === 'FileTest') {
      role = 'starts children';
    } else {
      startRunningTests();
    }
  });
}

/** Is called at the start of a process that `node --test` started for one file. */
function observeChild() {
  // Worker threads load these scripts too.
  if (!isMainThread) return;
  listenForExit();
  startRunningTests();
}

/**
 * Is called when a process that has loaded node:test meets an error that nothing catches.
 * @param {unknown} error
 */
function observeFailedLoad(error) {
  if (isListeningForExit || !isMainThread || !isOutermost()) return;
  report.guard(() => {
    listenForExit();
    startRunningTests();
    noteUncaught(error);
  });
}

module.exports = { observe, observeChild, observeFailedLoad };
