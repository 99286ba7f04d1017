//! The actions on the run itself.

mod fail;
mod pause;
mod plot;
mod refuse;
mod show;
mod sleep;
mod spent;
mod wait;
