// NODE_OPTIONS makes each Node process of a gate load this file first. It looks for a test runner.
// Most processes are none, so the code for a runner is loaded only when that runner shows up.
'use strict';

// The other files use syntax that an older Node could not parse, and with --permission Node
// would refuse to read them.
if (parseInt(process.versions.node, 10) >= 16 && !process.permission) {
  require('./inside.cjs');
  if (require('./nesting.cjs').isOutermost()) {
    require('./detect.cjs');
  }
}
