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
    const STEP: u64 = 0x9e37_79b9_7f4a_7c15;
    const DRAWS_PER_EVENT: u64 = 8;

    /// Jumps to an event's own draws, so that it does not matter which task makes the event.
    #[inline]
    pub fn for_event(seed: u64, number: u64) -> Self {
        let skipped = number * Self::DRAWS_PER_EVENT;
        Self(seed.wrapping_add(skipped.wrapping_mul(Self::STEP)))
    }

    #[inline]
    fn next_u64(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(Self::STEP);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    /// The upper half of the next output.
    #[inline]
    fn next_u32(&mut self) -> u32 {
        (self.next_u64() >> 32) as u32
    }

    #[inline]
    pub fn bits(&mut self) -> Bits {
        Bits(self.next_u64())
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

/// One output of the generator, cut into several small draws of 64 bits in all.
pub(crate) struct Bits(u64);

impl Bits {
    #[inline]
    pub fn take(&mut self, count: u32) -> u64 {
        let taken = self.0 & ((1 << count) - 1);
        self.0 >>= count;
        taken
    }

    /// Takes 16 bits.
    #[inline]
    pub fn below(&mut self, bound: u64) -> u64 {
        (self.take(16) * bound) >> 16
    }
}
