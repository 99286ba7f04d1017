// Reports the tests of jest. It adds a reporter to jest's scheduler, after jest has read its
// options, so the user's own reporters and output files stay as they are.
'use strict';

const { enterTests, isOutermost } = require('./nesting.cjs');
const report = require('./report.cjs');
const settings = require('./settings.json');

/**
 * @typedef {object} FileResult
 * @property {{message: string}} [testExecError]
 * @property {string} [failureMessage]
 * @property {CaseResult[]} testResults
 *
 * @typedef {object} CaseResult
 * @property {string[]} ancestorTitles
 * @property {string} title
 * @property {string} status
 * @property {boolean} [failing] Whether the test is expected to fail. jest 30 tells it.
 * @property {string[]} failureMessages
 */

/** With these options jest runs no test. */
const INFORMATION_OPTIONS = ['listTests', 'showConfig', 'clearCache'];
/** Only the message tells a file whose process died from one that could not be loaded. */
const LOST_WORKER = /jest worker/i;

class Reporter {
  constructor() {
    /** @type {Map<string, InstanceType<typeof report.SuiteReport>>} */
    this.running = new Map();
    this.hasFailure = false;
    this.hasLostWorker = false;
    this.isComplete = false;
    /** Whether the failures that were reported are the run's only reason to fail. */
    this.isExplained = false;
  }

  /** @param {{path: string}} file */
  onTestFileStart(file) {
    if (this.isComplete) return;
    report.guard(() => {
      this.running.set(file.path, new report.SuiteReport(file.path));
      this.running.get(file.path).start();
    });
  }

  /**
   * @param {{path: string}} file
   * @param {FileResult} result
   */
  onTestFileResult(file, result) {
    report.guard(() => {
      const suite = new report.SuiteReport(file.path);
      for (const test of result.testResults) {
        suite.addTest(test.ancestorTitles, test.title, statusOf(test), test.failureMessages[0]);
      }
      if (result.testExecError) {
        suite.markBroken(result.failureMessage ?? report.describeError(result.testExecError));
        this.hasLostWorker ||= LOST_WORKER.test(result.testExecError.message);
      }
      suite.finish();
      this.running.delete(file.path);
      this.hasFailure ||= suite.hasFailure;
    });
  }

  /** After --bail, the files that were still running are not at fault. */
  onRunComplete() {
    this.isComplete = true;
    this.running.forEach((suite) => suite.finish());
  }

  getLastError() {}
}

/**
 * @param {CaseResult} test
 * @returns {'passed' | 'failed' | 'skipped'}
 */
function statusOf(test) {
  if (test.status === 'failed') return 'failed';
  return test.status === 'passed' && !test.failing ? 'passed' : 'skipped';
}

/**
 * Makes each scheduler use `reporter`.
 * @param {any} core The exports of @jest/core.
 * @param {Reporter} reporter
 * @returns {Promise<() => void>} A function that undoes it.
 */
async function addToSchedulers(core, reporter) {
  // The class is not exported, so it is taken from a scheduler that is never used.
  const sample = await core.createTestScheduler({ reporters: [] }, {}, {});
  const prototype = Object.getPrototypeOf(sample);
  const { scheduleTests } = prototype;
  if (!scheduleTests || !prototype.addReporter) throw new TypeError('unknown scheduler');
  prototype.scheduleTests = async function (...parameters) {
    const config = this._globalConfig;
    if (config?.watch || config?.watchAll) {
      report.exitForWatchMode(`jest was started with --${config.watch ? 'watch' : 'watchAll'}`);
    }
    this.addReporter(reporter);
    const results = await scheduleTests.apply(this, parameters);
    report.guard(() => {
      const { snapshot } = results;
      const otherReasons = [
        results.wasInterrupted,
        results.runExecError,
        reporter.running.size > 0,
        reporter.hasLostWorker,
        snapshot.failure && (snapshot.unchecked || snapshot.filesRemoved),
        // The coverage reporter has an error if a threshold is not met.
        this._dispatcher.hasErrors(),
        // A processor may fail the run for reasons of its own.
        config.testResultsProcessor,
      ];
      reporter.isExplained = reporter.hasFailure && !otherReasons.some(Boolean);
    });
    return results;
  };
  return () => Object.assign(prototype, { scheduleTests });
}

/**
 * @param {any} core The exports of @jest/core.
 * @returns {object} The same exports, with a `runCLI` that reports.
 */
function observe(core) {
  async function runCLI(options, ...rest) {
    const runsTests = isOutermost() && !INFORMATION_OPTIONS.some((name) => options?.[name]);
    const reporter = new Reporter();
    // A version of jest that is built differently runs as if this script were not there.
    const undo = runsTests && (await addToSchedulers(core, reporter).catch(() => undefined));
    if (!undo) return core.runCLI(options, ...rest);
    report.noteRunner('jest');
    const leaveTests = enterTests();
    try {
      const usedOptions = settings.keepsGoing ? { ...options, bail: 0 } : options;
      const run = await core.runCLI(usedOptions, ...rest);
      if (reporter.isExplained && report.mayExcuseFailures()) run.results.success = true;
      return run;
    } finally {
      leaveTests();
      undo();
    }
  }
  return Object.defineProperties(
    {},
    { ...Object.getOwnPropertyDescriptors(core), runCLI: { value: runCLI, enumerable: true } },
  );
}

module.exports = { observe };
