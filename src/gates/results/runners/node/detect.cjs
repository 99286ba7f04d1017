// Notices when this process turns out to be a test runner.
'use strict';

const { AsyncResource } = require('node:async_hooks');
const fs = require('node:fs');
const Module = require('node:module');
const path = require('node:path');
const { enterTests, isInWorkTree } = require('./nesting.cjs');

const JEST_CORE = /\/@jest\/core\/build\/(index|jest)\.js$/;
const KARMA_SERVER = /\/karma\/lib\/server\.js$/;
/** These runners give no results. A runner that one of their tests starts is still nested. */
const OTHER_RUNNERS = ['mocha', '_mocha', 'ava', 'jasmine'];

/** @param {string} cause */
function exitForWatchMode(cause) {
  require('./report.cjs').exitForWatchMode(cause);
}

/** jest and karma are found by their modules, since many programs run them as libraries. */
function watchLoadedModules() {
  const { load } = Module.prototype;
  Module.prototype.load = function (filename, ...rest) {
    const result = load.call(this, filename, ...rest);
    if (JEST_CORE.test(filename)) {
      this.exports = require('./jest.cjs').observe(this.exports);
    } else if (KARMA_SERVER.test(filename)) {
      watchKarma(this.exports.prototype);
    }
    return result;
  };
}

/**
 * karma prints the same lines whether or not it will exit.
 * @param {{start?: Function} | undefined} server The prototype of karma's server.
 */
function watchKarma(server) {
  const start = server?.start;
  if (!start) return;
  server.start = function (...parameters) {
    if (this.get?.('config')?.singleRun === false) {
      exitForWatchMode('karma was started without singleRun');
    }
    return start.apply(this, parameters);
  };
}

/**
 * node:test takes a second reporter only if the command names a destination for each. But each of
 * its tests is an AsyncResource that is given the stream of events, so a setter can see it.
 */
function watchNodeTests() {
  Object.defineProperty(AsyncResource.prototype, 'reporter', {
    configurable: true,
    set(value) {
      const property = { value, configurable: true, enumerable: true, writable: true };
      Object.defineProperty(this, 'reporter', property);
      if (value?.constructor?.name === 'TestsStream') {
        require('./node_test.cjs').observe(this, value);
      }
    },
  });
  process.on('uncaughtExceptionMonitor', (error) => {
    if (process.moduleLoadList?.includes('NativeModule test')) {
      require('./node_test.cjs').observeFailedLoad(error);
    }
  });
}

/** Looks at the program that this process was started with. */
function checkProgram() {
  const program = path.parse(process.argv[1] ?? '').name;
  const options = process.argv.slice(2);
  if (process.env.NODE_TEST_CONTEXT) {
    require('./node_test.cjs').observeChild();
  } else if (process.execArgv.includes('--test') && process.execArgv.includes('--watch')) {
    exitForWatchMode('node --test was started with --watch');
  } else if (program === 'vitest' && fs.existsSync(process.argv[1])) {
    require('./vitest.cjs').observe(path.dirname(fs.realpathSync(process.argv[1])));
  } else if (program === 'mocha' && (options.includes('--watch') || options.includes('-w'))) {
    exitForWatchMode('mocha was started with --watch');
  } else if (OTHER_RUNNERS.includes(program)) {
    enterTests();
  }
}

if (isInWorkTree()) {
  watchLoadedModules();
  watchNodeTests();
  checkProgram();
}
