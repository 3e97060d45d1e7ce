// Walks over 64 MB or more in the way that the argument names.
const side = 3000;

function sumColumns(cells, width) {
    let sum = 0;
    for (let column = 0; column < width; column++) {
        for (let row = 0; row < width; row++) {
            sum += cells[row * width + column]; // columns
        }
    }
    return sum;
}

function sumList(node) {
    let sum = 0;
    for (; node !== null; node = node.next) {
        sum += node.value;
    }
    return sum;
}

function shuffledList(count) {
    const nodes = Array.from({length: count}, (_, value) => ({value, next: null, a: 0, b: 0, c: 0}));
    // The step has no factor in common with the count, so the list has every node.
    for (let index = 0, at = 0; index < count - 1; index++) {
        const next = (at + 618033) % count;
        nodes[at].next = nodes[next];
        at = next;
    }
    return nodes[0];
}

const cells = process.argv[2] === 'columns' ? new Float64Array(side * side).fill(1) : null;
const list = cells === null ? shuffledList(1000000) : null;
const start = process.cpuUsage();
while (process.cpuUsage(start).user < 700000) {
    cells === null ? sumList(list) : sumColumns(cells, side);
}
