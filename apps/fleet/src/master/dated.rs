use crate::time::Millis;

/// The versions of one thing, each in force until the next. `None` is a time without it.
#[derive(Clone, Debug)]
pub struct Dated<T>(Vec<(Millis, Option<T>)>);

impl<T> Default for Dated<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Dated<T> {
    pub fn at(&self, time: Millis) -> Option<&T> {
        let (_, version) = self.0.iter().rfind(|(from, _)| *from <= time)?;
        version.as_ref()
    }

    /// The version at a time, or else the one that starts nearest to it.
    pub fn nearest(&self, time: Millis) -> Option<&T> {
        self.at(time).or_else(|| {
            let (_, version) = (self.versions()).min_by_key(|(from, _)| from.abs_diff(time))?;
            Some(version)
        })
    }

    pub fn set(&mut self, from: Millis, version: Option<T>) {
        match self.0.binary_search_by_key(&from, |(from, _)| *from) {
            Ok(at) => self.0[at].1 = version,
            Err(at) => {
                // Most things only ever have one version.
                self.0.reserve_exact(1);
                self.0.insert(at, (from, version));
            }
        }
    }

    /// Leaves a time without it in the place of each such version.
    pub fn unset(&mut self, goes: impl Fn(&T) -> bool) {
        for (_, version) in &mut self.0 {
            version.take_if(|it| goes(it));
        }
    }

    /// When each version starts, the oldest first.
    pub fn starts(&self) -> impl Iterator<Item = Millis> {
        self.0.iter().map(|(from, _)| *from)
    }

    pub fn versions(&self) -> impl Iterator<Item = (Millis, &T)> {
        (self.0.iter()).filter_map(|(from, version)| Some((*from, version.as_ref()?)))
    }
}
