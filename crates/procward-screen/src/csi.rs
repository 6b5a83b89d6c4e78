//! The parameters of a control sequence.

const MAX_PARAMS: usize = 32;

/// A well-formed control sequence.
#[derive(Debug)]
pub struct Csi {
    /// The private marker (one of `<=>?`), the intermediate and the final byte; 0 where absent.
    pub name: (u8, u8, u8),
    values: [u16; MAX_PARAMS],
    len: usize,
    /// Bit n is set if a colon comes before value n.
    joined: u32,
}

impl Csi {
    /// Reads the bytes of a `Token::Csi`.
    #[inline]
    pub fn parse(raw: &[u8]) -> Option<Self> {
        let (&last, body) = raw.split_last()?;
        let opening = body.iter().position(|&byte| byte == b'[')?;
        let mut csi = Self { name: (0, 0, last), values: [0; MAX_PARAMS], len: 1, joined: 0 };
        let mut value = 0u32;
        let mut started = false;
        for &byte in &body[opening + 1..] {
            match byte {
                ..0x20 | 0x7f.. => continue,
                _ if csi.name.1 != 0 => return None,
                b'0'..=b'9' => value = (value * 10 + u32::from(byte - b'0')).min(0xffff),
                b';' | b':' if csi.len < MAX_PARAMS => {
                    csi.values[csi.len - 1] = std::mem::take(&mut value) as u16;
                    csi.joined |= u32::from(byte == b':') << csi.len;
                    csi.len += 1;
                }
                b'<'..=b'?' if !started => csi.name.0 = byte,
                0x20..=0x2f => csi.name.1 = byte,
                _ => return None,
            }
            started = true;
        }
        csi.values[csi.len - 1] = value as u16;
        Some(csi)
    }

    /// All values; an omitted one is 0. Never empty.
    pub fn values(&self) -> &[u16] {
        &self.values[..self.len]
    }

    /// A value, or 0.
    pub fn value(&self, index: usize) -> u16 {
        self.values[index]
    }

    /// A value that is a count or a position, and so at least 1.
    pub fn count(&self, index: usize) -> usize {
        usize::from(self.values[index].max(1))
    }

    /// The values that colons join to the one at `index`.
    pub fn subvalues(&self, index: usize) -> &[u16] {
        let len = (self.joined >> index >> 1).trailing_ones() as usize;
        &self.values[index + 1..index + 1 + len]
    }
}
