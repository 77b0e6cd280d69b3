import"./chunk-GPATBV7R.js";
