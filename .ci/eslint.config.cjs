'use strict';

const js = require('@eslint/js');
const globals = require('globals');

module.exports = [
  js.configs.recommended,
  { files: ['**/*.cjs'], languageOptions: { ecmaVersion: 2021, sourceType: 'commonjs', globals: globals.node } },
  { files: ['**/*.js'], languageOptions: { ecmaVersion: 2022, sourceType: 'script', globals: globals.browser } },
];
