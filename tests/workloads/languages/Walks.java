import java.lang.management.ManagementFactory;

/** Walks over 64 MB in the way that the argument names. */
public class Walks {
    static final int SIDE = 4000;

    static class Node {
        Node next;
        long value, a, b, c, d, e;
    }

    static long sumRows(int[][] rows) {
        long sum = 0;
        for (int column = 0; column < SIDE; column++) {
            for (int row = 0; row < SIDE; row++) {
                sum += rows[row][column];
            }
        }
        return sum;
    }

    static long sumFlat(int[] cells, int width) {
        long sum = 0;
        for (int column = 0; column < width; column++) {
            for (int row = 0; row < width; row++) {
                sum += cells[row * width + column];
            }
        }
        return sum;
    }

    static long sumList(Node node) {
        long sum = 0;
        for (; node != null; node = node.next) {
            sum += node.value;
        }
        return sum;
    }

    static Node shuffledList(int count) {
        Node[] nodes = new Node[count];
        java.util.Arrays.setAll(nodes, index -> new Node());
        java.util.Collections.shuffle(java.util.Arrays.asList(nodes), new java.util.Random(1));
        // A collection of young objects would put them in the order of their links.
        System.gc();
        for (int index = 1; index < count; index++) {
            nodes[index - 1].next = nodes[index];
        }
        return nodes[0];
    }

    public static void main(String[] arguments) {
        int[][] rows = arguments[0].equals("rows") ? new int[SIDE][SIDE] : null;
        int[] cells = arguments[0].equals("flat") ? new int[SIDE * SIDE] : null;
        Node list = arguments[0].equals("list") ? shuffledList(1_000_000) : null;
        long end = ManagementFactory.getThreadMXBean().getCurrentThreadUserTime() + 700_000_000L;
        long sum = 0;
        while (ManagementFactory.getThreadMXBean().getCurrentThreadUserTime() < end) {
            sum += rows != null ? sumRows(rows) : cells != null ? sumFlat(cells, SIDE) : sumList(list);
        }
        System.out.println(ProcessHandle.current().pid() + sum);
    }
}
