import"./chunk-ALZ7OBRM.js";
