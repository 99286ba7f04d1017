// The processes that tests start load this file in place of observe.cjs, which explains the check.
'use strict';

if (parseInt(process.versions.node, 10) >= 16 && !process.permission) {
  if (require('./settings.json').otherTops.length > 0) require('./foreign.cjs');
}
