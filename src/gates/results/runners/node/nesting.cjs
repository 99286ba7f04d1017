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
 * Marks the processes that are started from now on as belonging to a test. The mark is in
 * NODE_OPTIONS itself, so a test cannot pass on the script and lose the mark.
 * @returns {() => void} A function that takes the mark away.
 */
function enterTests() {
  const { env } = process;
  const names = ['NODE_OPTIONS', 'PATH', settings.gateMark].filter((name) => name in env);
  const before = Object.fromEntries(names.map((name) => [name, env[name]]));
  if (env.NODE_OPTIONS) {
    env.NODE_OPTIONS = env.NODE_OPTIONS.replaceAll(OUTER_SCRIPT, INNER_SCRIPT);
  }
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
