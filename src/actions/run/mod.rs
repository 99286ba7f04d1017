//! The actions on the run itself.

mod pause;
mod refuse;
mod show;
mod sleep;
