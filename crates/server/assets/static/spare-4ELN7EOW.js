import{a,b,c}from"./chunk-NSUOGEBK.js";import"./chunk-JWJZYX7R.js";export{b as Spare,a as canKeepSpare,c as prepare};
