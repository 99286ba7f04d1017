//! The actions on the run itself.

mod pause;
mod plot;
mod refuse;
mod show;
mod sleep;
mod wait;
