mod grid {
    pub struct Walker<T> {
        pub cells: Vec<T>,
    }

    pub trait Pick {
        fn pick(&self, at: usize, sum: u64) -> u64;
    }

    impl Pick for Walker<u64> {
        #[inline(always)]
        fn pick(&self, at: usize, sum: u64) -> u64 {
            sum + unsafe { *self.cells.as_ptr().add(at & 0xfffff) }
        }
    }

    impl Walker<u64> {
        #[inline(never)]
        pub fn walk(&self, steps: usize) -> u64 {
            let (mut sum, mut step) = (0u64, 0);
            while step < steps {
                sum = self.pick(step * 4099 + sum as usize, sum);
                step += 1;
            }
            sum
        }
    }
}

#[inline(never)]
fn build(count: usize) -> grid::Walker<u64> {
    let mut cells = Vec::new();
    for at in 0..count << 20 {
        cells.push(at as u64 & 1);
    }
    grid::Walker { cells }
}

fn main() {
    let count = std::env::args().count();
    println!("{}", build(count).walk(count * 20_000_000));
}
