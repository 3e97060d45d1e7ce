// Keeps two threads busy in compiled code, with null checks that fault, and garbage to collect.
public class Busy {
    static int[] maybe(int round) {
        return round % 20000 == 19999 ? null : new int[64];
    }

    static long work(long state) {
        for (int round = 0; round < 200000; round++) {
            for (int step = 0; step < 500; step++) {
                state = (state ^ state >>> 29) * 0x9e3779b97f4a7c15L + 1;
            }
            try {
                state += maybe(round).length;
            } catch (NullPointerException expected) {
                state ^= round;
            }
        }
        return state;
    }

    public static void main(String[] arguments) throws InterruptedException {
        long[] other = new long[1];
        Thread thread = new Thread(() -> other[0] = work(2));
        thread.start();
        long own = work(1);
        thread.join();
        System.out.println(own ^ other[0]);
        System.exit(4);
    }
}
