//! Keeps the start and the end of what a test prints, which may be endless.

const END_BYTES: usize = 16 * 1024;

#[derive(Default)]
pub struct Excerpt {
    text: String,
}

impl Excerpt {
    pub fn push(&mut self, more: &str) {
        self.text.push_str(more);
        // Cutting only now and then keeps the cost of each byte constant.
        if self.text.len() > 4 * END_BYTES {
            let head_end = self.text.floor_char_boundary(END_BYTES);
            let tail_start = self.text.ceil_char_boundary(self.text.len() - END_BYTES);
            self.text.replace_range(head_end..tail_start, "\n[…]\n");
        }
    }

    pub fn push_line(&mut self, line: &str) {
        self.push(line);
        self.push("\n");
    }

    pub fn text(&self) -> &str {
        &self.text
    }
}
