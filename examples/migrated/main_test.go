package main

func Example() {
	main()
	// Output: y = 2.000x + 1.000
}
