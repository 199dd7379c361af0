//! Output in the block format that the evcxr kernel reads from standard output.

/// Formats a `text/plain` block followed by a `text/html` block.
pub(crate) fn format_blocks(text: &str, html: &str) -> String {
    format_block("text/plain", text) + &format_block("text/html", html)
}

fn format_block(mime_type: &str, content: &str) -> String {
    // The word joiner prevents user text that contains an evcxr marker from terminating the block.
    let content = content.replace("EVCXR_", "EVCXR\u{2060}_");
    format!("EVCXR_BEGIN_CONTENT {mime_type}\n{content}\nEVCXR_END_CONTENT\n")
}
