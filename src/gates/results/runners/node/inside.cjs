// The processes that tests start load this file in place of observe.cjs.
'use strict';

if (parseInt(process.versions.node, 10) >= 16 && require('./settings.json').otherTops.length > 0) {
  require('./foreign.cjs');
}
