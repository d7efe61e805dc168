package e2e;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.reflect.InvocationTargetException;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/**
 * Runs many main classes in one JVM. Each line of input is a class and its arguments, between tabs. Its
 * output is followed by a line that says how it ended.
 */
public final class Commands {
    private Commands() {}

    public static void main(String[] args) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            String[] words = line.split("\t");
            try {
                Class.forName(words[0])
                        .getMethod("main", String[].class)
                        .invoke(null, (Object) Arrays.copyOfRange(words, 1, words.length));
                System.out.println("\n== returned");
            } catch (InvocationTargetException failure) {
                failure.getCause().printStackTrace(System.out);
                System.out.println("\n== threw");
            }
        }
    }
}
