//! Decodes numbers from their bytes.

/// The binary representation of a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct NumberType {
    pub(crate) class: NumberClass,
    /// In bytes.
    pub(crate) size: usize,
    pub(crate) is_big_endian: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NumberClass {
    Signed,
    Unsigned,
    Float,
}

impl NumberType {
    /// `None` unless it is an integer of 1, 2, 4 or 8 bytes, or a float of 4 or 8.
    pub(crate) fn new(class: NumberClass, size: usize, is_big_endian: bool) -> Option<Self> {
        let is_supported =
            matches!(size, 4 | 8) || matches!(size, 1 | 2) && class != NumberClass::Float;
        is_supported.then_some(Self { class, size, is_big_endian })
    }

    /// The number at the start of every `stride` bytes.
    pub(crate) fn decode_numbers(self, bytes: &[u8], stride: usize) -> Vec<f64> {
        macro_rules! decode_as {
            ($type:ty) => {{
                let items = bytes.chunks(stride).filter_map(|item| item.first_chunk().copied());
                let mut values = Vec::with_capacity(bytes.len().div_ceil(stride));
                if self.is_big_endian {
                    values.extend(items.map(|item| <$type>::from_be_bytes(item) as f64));
                } else {
                    values.extend(items.map(|item| <$type>::from_le_bytes(item) as f64));
                }
                values
            }};
        }
        match (self.class, self.size) {
            (NumberClass::Float, 4) => decode_as!(f32),
            (NumberClass::Float, _) => decode_as!(f64),
            (NumberClass::Signed, 1) => decode_as!(i8),
            (NumberClass::Signed, 2) => decode_as!(i16),
            (NumberClass::Signed, 4) => decode_as!(i32),
            (NumberClass::Signed, _) => decode_as!(i64),
            (NumberClass::Unsigned, 1) => decode_as!(u8),
            (NumberClass::Unsigned, 2) => decode_as!(u16),
            (NumberClass::Unsigned, 4) => decode_as!(u32),
            (NumberClass::Unsigned, _) => decode_as!(u64),
        }
    }

    /// The same numbers as text, in which integers above 2⁵³ stay exact.
    #[cfg(any(feature = "npy", feature = "root"))]
    pub(crate) fn decode_texts(self, bytes: &[u8], stride: usize) -> Vec<String> {
        if self.size < 8 || self.class == NumberClass::Float {
            return self.decode_numbers(bytes, stride).iter().map(f64::to_string).collect();
        }
        let decode = if self.is_big_endian { u64::from_be_bytes } else { u64::from_le_bytes };
        let format = |bits: u64| match self.class {
            NumberClass::Signed => bits.cast_signed().to_string(),
            _ => bits.to_string(),
        };
        bytes.chunks(stride).filter_map(|item| Some(format(decode(*item.first_chunk()?)))).collect()
    }
}
