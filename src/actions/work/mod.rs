//! The `work.*` actions, which list, save and undo the changes that are not yet committed.

mod accept;
mod changed;
mod restore;
mod save;
mod scan;
mod scan_rules;
