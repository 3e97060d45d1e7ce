// Large blocks, held in each way that Rust has. A comment gives the label that the line's block should get.
// With an argument, it also walks over a few fields of each kind of type.
use std::collections::HashMap;

#[derive(Clone)]
struct Body {
    alive: bool,
    name: [u8; 232],
    mass: f64,
    charge: u32,
    speed: f64,
}

#[derive(Clone)]
enum Shape {
    Circle { radius: f64 },
    Square { side: f64, filler: [u64; 14] },
}

struct Mesh {
    level: u32,
    edges: Vec<u32>,
}

fn hide<T: ?Sized>(value: &T) -> &T {
    unsafe { std::ptr::read_volatile(&value) }
}

#[inline(never)]
fn refine(mesh: &mut Mesh, n: usize) {
    mesh.edges.reserve_exact(20001 * n); // u32[20001] mesh.edges
}

#[inline(never)]
fn total_mass(bodies: &[Body]) -> f64 {
    bodies.iter().filter(|body| body.alive).map(|body| body.mass).sum()
}

#[inline(never)]
fn total_size(shapes: &Vec<Shape>) -> f64 {
    let mut sum = 0.0;
    for shape in shapes {
        sum += match shape {
            Shape::Circle { radius } => *radius,
            Shape::Square { side, filler } => side * filler[13] as f64,
        };
    }
    sum
}

#[inline(never)]
fn total_second(pairs: &[([u64; 15], u64)]) -> u64 {
    pairs.iter().fold(0, |sum, pair| sum ^ pair.1)
}

fn main() {
    let walks = std::env::args().count() > 1;
    let n = *hide(&1usize);
    let body = Body { alive: true, name: [0; 232], mass: 1.0, charge: 0, speed: 0.0 };
    let bodies = vec![body; 100002 * n]; // holders::Body[100002] bodies
    let shapes = vec![Shape::Circle { radius: 1.0 }; 200003 * n]; // holders::Shape[200003] shapes
    let pairs = vec![([1u64; 15], 2u64); 200004 * n]; // ([u64; 15], u64)[200004] pairs
    let zeros = vec![0.0f64; 10005 * n]; // f64[10005] zeros
    let squares: Vec<u64> =
        (0..10006 * n as u64).map(|number| number * number).collect(); // u64[10006] squares
    let copy = zeros.clone(); // f64[10005] copy
    let index: HashMap<u64, u64> = HashMap::with_capacity(10007 * n); // HashMap index
    let mut mesh = Mesh { level: 0, edges: Vec::new() };
    refine(&mut mesh, n);
    for _ in 0..if walks { 60 } else { 0 } {
        println!("{} {} {}", total_mass(hide(&bodies)), total_size(hide(&shapes)), total_second(hide(&pairs)));
    }
    hide(&(&bodies, &shapes, &pairs, &zeros, &squares, &copy, &index, &mesh, mesh.level));
}
