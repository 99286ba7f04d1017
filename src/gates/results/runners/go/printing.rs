//! Puts the text of packages that run at once in order, as go does when it prints no JSON.

use std::collections::VecDeque;

/// The text to pass on to the gate.
#[derive(Default)]
pub struct PrintedText {
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// The packages that have started. The first prints at once, and the others wait for it.
    queue: VecDeque<WaitingPackage>,
}

struct WaitingPackage {
    name: String,
    text: Vec<u8>,
    has_ended: bool,
}

impl PrintedText {
    /// Gives the package its place in the order. Go starts the packages in the order of its list.
    pub fn start_package(&mut self, package: &str) {
        self.package(package);
    }

    pub fn print(&mut self, package: &str, text: &str) {
        self.package(package).text.extend(text.bytes());
        self.release();
    }

    pub fn end_package(&mut self, package: &str) {
        self.package(package).has_ended = true;
        self.release();
    }

    /// Releases the text that waits for a package which will never end.
    pub fn end_all(&mut self) {
        for package in self.queue.drain(..) {
            self.stdout.extend(package.text);
        }
    }

    fn package(&mut self, name: &str) -> &mut WaitingPackage {
        let known = self.queue.iter().position(|package| package.name == name);
        let position = known.unwrap_or_else(|| {
            self.queue.push_back(WaitingPackage {
                name: name.to_owned(),
                text: Vec::new(),
                has_ended: false,
            });
            self.queue.len() - 1
        });
        &mut self.queue[position]
    }

    fn release(&mut self) {
        while let Some(first) = self.queue.front_mut() {
            self.stdout.append(&mut first.text);
            if !first.has_ended {
                break;
            }
            self.queue.pop_front();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_package_waits_for_the_one_before_it() {
        let mut printed = PrintedText::default();
        printed.print("a", "a1 ");
        printed.print("b", "b1 ");
        printed.end_package("b");
        printed.print("a", "a2 ");
        assert_eq!(printed.stdout, b"a1 a2 ");
        printed.end_package("a");
        assert_eq!(printed.stdout, b"a1 a2 b1 ");
    }
}
