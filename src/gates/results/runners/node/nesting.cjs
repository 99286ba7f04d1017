// Tells the gate's own runners from those that its tests start, which must be left alone.
'use strict';

const path = require('node:path');
const settings = require('./settings.json');

const OUTER_SCRIPT = 'loopcraft-observer/observe.cjs';
const INNER_SCRIPT = 'loopcraft-observer/inside.cjs';
/** These are set while tests run, by runners that are not observed from here. */
const TEST_VARIABLES = [
  'LOOPCRAFT_IN_PYTHON_TESTS',
  'PYTEST_CURRENT_TEST',
  'JEST_WORKER_ID',
  'VITEST_WORKER_ID',
];

/** @returns {boolean} Whether no test has started this process, or is running in it. */
function isOutermost() {
  const options = process.env.NODE_OPTIONS ?? '';
  return options.includes(OUTER_SCRIPT) && !TEST_VARIABLES.some((name) => process.env[name]);
}

/**
 * @param {string} options A value of NODE_OPTIONS.
 * @returns {string} The user's own options, and a script only if there are other checkouts.
 */
function optionsForTests(options) {
  const needsScript = settings.otherTops.length > 0;
  const kept = needsScript ? options : options.replace(settings.option, '').trim();
  return kept.replaceAll(OUTER_SCRIPT, INNER_SCRIPT);
}

/**
 * Keeps the processes that are started from now on from being taken for the gate's runners. It
 * changes NODE_OPTIONS itself, because a test may pass on that variable and no other.
 * @returns {() => void} A function that undoes it.
 */
function enterTests() {
  const { env } = process;
  const names = ['NODE_OPTIONS', 'PATH', settings.gateMark].filter((name) => name in env);
  const before = Object.fromEntries(names.map((name) => [name, env[name]]));
  env.NODE_OPTIONS = optionsForTests(env.NODE_OPTIONS ?? '');
  if (env.NODE_OPTIONS === '') delete env.NODE_OPTIONS;
  if (env.PATH) {
    const wrapperFolder = path.join(__dirname, 'bin');
    const folders = env.PATH.split(':').filter((folder) => folder !== wrapperFolder);
    env.PATH = folders.join(':');
  }
  delete env[settings.gateMark];
  return () => Object.assign(env, before);
}

/**
 * @param {string} folder
 * @param {string} file
 * @returns {boolean} Whether `file` is `folder`, or is somewhere in it.
 */
function contains(folder, file) {
  return file === folder || file.startsWith(`${folder}/`);
}

/** @returns {boolean} False in another folder, such as a sample project that some test made. */
function isInWorkTree() {
  try {
    return contains(settings.top, process.cwd());
  } catch {
    return false;
  }
}

module.exports = { contains, enterTests, isInWorkTree, isOutermost };
