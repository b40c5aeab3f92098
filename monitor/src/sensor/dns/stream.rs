//! DNS over TCP: putting one direction's segments together, and cutting out its messages.

#[derive(Default)]
pub struct Stream {
    /// TCP's number for the next byte, once one has been seen.
    next: Option<u32>,
    bytes: Vec<u8>,
}

impl Stream {
    /// The messages that this segment completes, or `None` if it comes after a hole, and so cannot be read.
    pub fn add(&mut self, sequence: u32, segment: &[u8]) -> Option<Vec<Vec<u8>>> {
        let next = self.next.unwrap_or(sequence);
        let repeated = usize::try_from(next.wrapping_sub(sequence) as i32).ok()?;
        let fresh = segment.get(repeated..).unwrap_or_default();
        self.bytes.extend_from_slice(fresh);
        self.next = Some(next.wrapping_add(fresh.len() as u32));

        let (mut messages, mut rest) = (Vec::new(), &self.bytes[..]);
        while let Some((message, after)) = rest
            .split_first_chunk()
            .and_then(|(length, body)| body.split_at_checked(u16::from_be_bytes(*length).into()))
        {
            messages.push(message.to_vec());
            rest = after;
        }
        self.bytes = rest.to_vec();
        Some(messages)
    }

    pub fn waiting_bytes(&self) -> usize {
        self.bytes.len()
    }
}
