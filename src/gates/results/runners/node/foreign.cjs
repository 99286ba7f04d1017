// Notices source files that are read from another checkout, although this one has them too.
// Node's own loaders, jest, vite and tsc all read sources through these two functions.
'use strict';

const fs = require('node:fs');
const path = require('node:path');
const { contains } = require('./nesting.cjs');
const settings = require('./settings.json');

const { existsSync } = fs;
// Tools look for package.json and dot files in the folders above their own, and that is harmless.
const SOURCE_FILE = /\/[^./][^/]*\.([cm]?[jt]sx?|vue|svelte)$/;
/** @type {Set<string>} */
const checked = new Set();

/** @param {unknown} target The first argument of a function that reads a file. */
function check(target) {
  const file = target?.protocol === 'file:' ? decodeURIComponent(target.pathname) : target;
  if (typeof file !== 'string' || contains(settings.top, file)) return;
  for (const otherTop of settings.otherTops) {
    if (!contains(otherTop, file)) continue;
    const relative = file.slice(otherTop.length);
    if (relative.includes('/node_modules/') || !SOURCE_FILE.test(relative)) continue;
    if (!checked.has(file) && existsSync(path.join(settings.top, relative))) {
      checked.add(file);
      require('./report.cjs').noteForeignFile(file);
    }
  }
}

/**
 * @param {Record<string, Function>} owner
 * @param {string} name
 */
function watchReads(owner, name) {
  owner[name] = new Proxy(owner[name], {
    apply(read, self, parameters) {
      try {
        check(parameters[0]);
      } catch {
        // A bad argument is for the real function to refuse.
      }
      return Reflect.apply(read, self, parameters);
    },
  });
}

watchReads(fs, 'readFileSync');
watchReads(fs.promises, 'readFile');
