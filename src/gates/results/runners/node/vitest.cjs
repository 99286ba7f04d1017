// Reports the tests of vitest. A --reporter flag would replace the reporters of the user's config,
// so this listens to the method through which vitest calls all of them.
'use strict';

const fs = require('node:fs');
const path = require('node:path');
const { pathToFileURL } = require('node:url');
const { enterTests } = require('./nesting.cjs');
const report = require('./report.cjs');
const settings = require('./settings.json');

/**
 * @typedef {object} Task A file, a group or a test.
 * @property {string} name
 * @property {string} mode
 * @property {string} [filepath]
 * @property {Task[]} [tasks]
 * @property {boolean} [fails] Whether the test is expected to fail.
 * @property {{state: string, errors?: Array<Error & {diff?: string}>}} [result]
 */

/** The run of one vitest command. */
class Run {
  /** @param {any} vitest The instance of vitest's main class. */
  constructor(vitest) {
    this.vitest = vitest;
    this.hasEnded = false;
    this.isCutShort = false;
    /** Whether something had set the exit code before vitest looked at the results. */
    this.hadExitCode = false;
  }

  /** @param {string} event The name of a reporter's method. */
  on(event) {
    if (this.hasEnded) return;
    if (event === 'onInit') {
      this.start();
    } else if (event === 'onTestRunEnd' || event === 'onFinished') {
      this.end();
    } else {
      this.hadExitCode = Boolean(process.exitCode);
    }
  }

  start() {
    const { config, projects } = this.vitest;
    if (config.watch) report.exitForWatchMode('vitest was started in watch mode');
    report.noteRunner('vitest');
    if (!settings.keepsGoing) return;
    for (const owner of [this.vitest, ...projects]) {
      owner.config.bail = 0;
    }
    // Otherwise a failing test would keep the coverage thresholds from being checked.
    config.coverage.reportOnFailure = true;
  }

  end() {
    this.hasEnded = true;
    const { state, isCancelling } = this.vitest;
    let hasFailure = false;
    for (const file of state.getFiles()) {
      const suite = new report.SuiteReport(file.filepath);
      this.addGroup(suite, file, []);
      suite.finish();
      hasFailure ||= suite.hasFailure;
    }
    const hasErrors = state.getUnhandledErrors().length > 0;
    const hasOtherReason = isCancelling || hasErrors || this.isCutShort || this.hadExitCode;
    // Reporters and the coverage check come after this, and can still set the exit code.
    if (hasFailure && !hasOtherReason && report.mayExcuseFailures()) process.exitCode = undefined;
  }

  /**
   * @param {InstanceType<typeof report.SuiteReport>} suite
   * @param {Task} group
   * @param {string[]} titles
   */
  addGroup(suite, group, titles) {
    const hasOwnError = group.result?.state === 'fail' && group.result.errors?.length > 0;
    if (hasOwnError) {
      suite.markBroken(describeFailure(group));
    } else if (isUnfinished(group)) {
      this.isCutShort = true;
      // After --bail, the files that were still running are not at fault.
      if (!this.vitest.isCancelling) suite.markBroken('The tests of this file did not finish.');
    }
    for (const task of group.tasks) {
      if (task.tasks) {
        this.addGroup(suite, task, [...titles, task.name]);
      } else if (task.result?.state === 'fail') {
        suite.addTest(titles, task.name, 'failed', describeFailure(task));
      } else {
        const hasPassed = task.result?.state === 'pass' && !task.fails;
        suite.addTest(titles, task.name, hasPassed ? 'passed' : 'skipped');
      }
    }
  }
}

/**
 * @param {Task} group
 * @returns {boolean}
 */
function isUnfinished(group) {
  const isStuck = ['run', 'queued'].includes(group.result?.state ?? group.mode);
  return isStuck && group.filepath !== undefined;
}

/**
 * @param {Task} task
 * @returns {string}
 */
function describeFailure(task) {
  const error = task.result.errors?.at(-1);
  return [report.describeError(error), error?.diff].filter(Boolean).join('\n');
}

/** @param {object} exports A module of vitest that may hold its main class. */
function listenTo(exports) {
  const isMainClass = (value) => value?.name === 'Vitest' && value.prototype?.report;
  const prototype = Object.values(exports).find(isMainClass)?.prototype;
  if (!prototype) return;
  const callReporters = prototype.report;
  /** @type {Run | undefined} */
  let run;
  prototype.report = function (event, ...rest) {
    run ??= new Run(this);
    if (run.vitest === this && this.mode !== 'benchmark') report.guard(() => run.on(event));
    return callReporters.call(this, event, ...rest);
  };
}

/**
 * @param {string} packageFolder
 * @returns {string[]} The files of vitest in which its main class may be, which is not public.
 */
function mainModules(packageFolder) {
  const folder = path.join(packageFolder, 'dist', 'chunks');
  const names = fs.readdirSync(folder).filter((name) => /^cli-api\..*\.js$/.test(name));
  return names.map((name) => path.join(folder, name));
}

/** @param {string} packageFolder The folder of the vitest whose command this process is. */
function observe(packageFolder) {
  enterTests();
  // vitest sets this variable after it has loaded the class, and before it reads its config. To
  // import the class earlier could fail, if it needs a loader that is not yet in place.
  const timer = setInterval(() => {
    if (!process.env.VITEST) return;
    clearInterval(timer);
    report.guard(() => {
      for (const file of mainModules(packageFolder)) {
        // A version of vitest that is built differently runs as if this script were not there.
        import(pathToFileURL(file).href).then(listenTo).catch(() => {});
      }
    });
  }, 1);
  timer.unref();
}

module.exports = { observe };
