/// How often each key is drawn.
#[derive(Clone, Copy, Debug)]
pub enum Keys {
    Uniform,
    /// Zipf's law with exponent 1, in its continuous form: the hottest of 10,000 keys gets 7.5%.
    Zipf,
}

/// The generator behind all data; draw for draw the same as the one in the Java workloads.
pub(crate) struct SplitMix64(pub u64);

impl SplitMix64 {
    /// The upper half of the next output.
    #[inline]
    fn next_u32(&mut self) -> u32 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) >> 32) as u32
    }

    #[inline]
    pub fn below(&mut self, bound: usize) -> usize {
        ((u64::from(self.next_u32()) * bound as u64) >> 32) as usize
    }

    #[inline]
    pub fn key(&mut self, keys: Keys, bound: usize) -> usize {
        match keys {
            Keys::Uniform => self.below(bound),
            Keys::Zipf => {
                let fraction = f64::from(self.next_u32()) / (f64::from(u32::MAX) + 1.0);
                ((bound + 1) as f64).powf(fraction) as usize - 1
            }
        }
    }

    pub fn letters(&mut self, length: usize) -> String {
        (0..length)
            .map(|_| char::from(b'a' + self.below(26) as u8))
            .collect()
    }
}
